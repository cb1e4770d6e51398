//! Finds keys in Helm values that are near misses of the chart's own.

use crate::model::{Form, Values};
use crate::rules::{Context, Verdict};
use crate::text::nearest;
use crate::yaml::Node;

fn compare(given: &Node, defaults: &Node, chart: &str, verdict: &mut Verdict) {
    for (key, value) in given.entries() {
        let name = key.text();
        if let Some(default) = defaults.get(name) {
            compare(value, default, chart, verdict);
            continue;
        }
        // Charts take many keys that their defaults lack, so only a slip of one letter counts.
        let is_a_slip = |meant: &&str| {
            name.len() > 4
                && strsim::damerau_levenshtein(&name.to_lowercase(), &meant.to_lowercase()) < 2
        };
        if let Some(meant) =
            nearest(name, defaults.keys().filter(|own| given.get(own).is_none())).filter(is_a_slip)
        {
            verdict.report(
                key.at,
                format!("the chart {chart} has no value `{name}`"),
                format!("did you mean `{meant}`?"),
            );
        }
    }
}

pub fn report_near_values(&Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    for (release, inspection) in &online.inspections {
        let release = &model[*release];
        for layer in Values::read(&release.values, model.snapshot).0 {
            compare(
                &layer,
                &inspection.default_values,
                &release.chart_name,
                verdict,
            );
        }
    }
    for source in model.reconcilers.iter().flat_map(|owner| &owner.sources) {
        let (Some(folder), Form::LocalChart) = (&source.folder, &source.form) else {
            continue;
        };
        let file = |name: &str| Some(model.snapshot.file_at(&folder.join(name)?)?.document());
        let Some(defaults) = file("values.yaml") else {
            continue;
        };
        let helm = &source.spec["helm"];
        for layer in helm["valueFiles"]
            .strings()
            .filter_map(file)
            .chain([&helm["valuesObject"]])
        {
            compare(layer, defaults, folder.name(), verdict);
        }
    }
}
