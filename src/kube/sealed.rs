//! What a SealedSecret's values are bound to.

use std::fmt;

use super::Object;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SealedFor {
    Name { namespace: String, name: String },
    Namespace(String),
    Cluster,
}

impl SealedFor {
    /// Reads what a SealedSecret is bound to. `namespace` is the one that the object lands in.
    pub fn of(sealed: &Object, namespace: &str) -> Self {
        let is_on = |scope: &str| {
            sealed.annotation(&format!("sealedsecrets.bitnami.com/{scope}")) == "true"
        };
        if is_on("cluster-wide") {
            Self::Cluster
        } else if is_on("namespace-wide") {
            Self::Namespace(namespace.into())
        } else {
            Self::Name {
                namespace: namespace.into(),
                name: sealed.name().into(),
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        match self {
            Self::Name { namespace, .. } | Self::Namespace(namespace) => !namespace.is_empty(),
            Self::Cluster => true,
        }
    }
}

impl fmt::Display for SealedFor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name { namespace, name } => write!(formatter, "{namespace}/{name}"),
            Self::Namespace(namespace) => write!(formatter, "any name in {namespace}"),
            Self::Cluster => formatter.write_str("any name"),
        }
    }
}
