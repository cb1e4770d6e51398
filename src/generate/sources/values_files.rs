//! The files that hold a new workload's Helm values.

use crate::generate::copy::Copier;
use crate::generate::examples::ObjectSource;
use crate::generate::layout::Purpose;
use crate::generate::nodes::filled;
use crate::generate::outputs::Outputs;
use crate::model::request::Request;
use crate::yaml::Node;

/// One file that the user gave is copied as it is. A wrapper has the values under its dependency's name.
pub fn add(request: &Request, copier: &Copier, out: &mut Outputs) {
    let plan = &copier.layout.plan;
    let wrapped = request
        .package()
        .filter(|_| plan.build == ObjectSource::Wrapper);
    let verbatim = request
        .values
        .verbatim()
        .filter(|own| !own.trim().is_empty());
    let given = copier
        .values_files(request)
        .into_iter()
        .map(|own| (own, true));
    let blank = plan
        .all(&Purpose::BlankValues)
        .map(|own| (own.path.clone(), false));
    for (path, has_values) in given.chain(blank) {
        let values = filled(request.values.tree()).filter(|_| has_values);
        let values = values.unwrap_or_else(Node::empty_map);
        match (wrapped, verbatim) {
            (Some(package), _) => out.data(path, Node::map([(&package.chart.name, values)])),
            (None, Some(text)) if has_values => out.file(path, text),
            (None, _) => out.data(path, values),
        }
    }
}
