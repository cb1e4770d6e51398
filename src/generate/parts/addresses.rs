//! A copy must not read the secret or the data of the neighbour that it was made from.

use crate::failure::Failure;
use crate::generate::neighbour_objects::NeighbourObject;
use crate::generate::neighbours::{Neighbour, Neighbours};
use crate::kube::Object;
use crate::learn;
use crate::model::naming::has_word;
use crate::yaml::Node;

/// Where an object finds its secret or its data, outside the cluster.
fn addresses<'n>(key: &str, node: &'n Node) -> Vec<&'n str> {
    const KEYS: [&str; 7] = [
        "iqn",
        "itemPath",
        "key",
        "path",
        "secretPath",
        "secretsPath",
        "volumeHandle",
    ];
    let entries = node.entries().iter();
    let entries = entries.filter(|own| !matches!(own.0.text(), "nodeAffinity" | "target"));
    let inner = entries.flat_map(|(key, value)| addresses(key.text(), value));
    let items = node.items().iter().flat_map(|own| addresses(key, own));
    inner
        .chain(items)
        .chain(node.str().filter(|_| KEYS.contains(&key)))
        .collect()
}

/// Refuses an object whose copy would read one neighbour's secret or data. An address that is made of
/// the neighbour's name becomes ours, and one that most others read too is shared.
pub fn refusal(
    neighbours: &Neighbours,
    example: &NeighbourObject,
    object: &Object,
) -> Option<Failure> {
    let (kind, name) = (object.kind(), &example.holes.name);
    let help = match kind {
        "PersistentVolume" => "write it by hand, or give --pvc SIZE",
        "Secret" | "SealedSecret" | "SopsSecret" => return None,
        "ExternalSecret" => "give --secret-ref KEY=PATH",
        _ if kind.ends_with("Secret") || kind == "OnePasswordItem" => "write it by hand",
        _ => return None,
    };
    let is_shared = |address: &str| {
        let others = neighbours.all.iter().filter(|own| own.holes.name != *name);
        let reads_it = |other: &Neighbour| {
            let mut objects = other
                .footprint
                .own()
                .map(|own| own.object)
                .filter(|own| own.kind() == kind)
                .peekable();
            objects.peek()?;
            Some(objects.any(|own| addresses("", own.spec()).contains(&address)))
        };
        learn::most(others.filter_map(reads_it)) == Some(true)
    };
    let is_its_own = |own: &&str| !has_word(own, name) && !is_shared(own);
    addresses("", object.spec())
        .iter()
        .any(is_its_own)
        .then(|| {
            let path = neighbours.path_of(object);
            Failure::refused(
                format!("--with: a copy of the {kind} in {path} would read what belongs to {name}"),
                help,
            )
        })
}
