//! One value to set or to take out, as the user asks for it.

use super::layers::{keys, release_of};
use crate::failure::{Failure, Result};
use crate::model::{Carrier, HelmValues, Model, Values, Workload, steps};
use crate::yaml::{Node, Step, spelled};

#[derive(Clone)]
pub struct ValueChange {
    pub key: String,
    pub(super) steps: Vec<Step>,
    /// `None` takes the key out.
    pub(super) value: Option<Node>,
}

impl ValueChange {
    pub fn unset(key: &str) -> Result<Self> {
        Ok(Self {
            key: key.into(),
            steps: steps(key)?,
            value: None,
        })
    }

    /// Parses `KEY=VALUE`. The value is typed as Helm's `--set` or `--set-string` types it.
    pub fn parse(pair: &str, is_string: bool) -> Result<Self> {
        let malformed = || {
            Failure::unusable(
                "a value is not given as KEY=VALUE",
                "write it like image.tag=1.2.3",
            )
        };
        let (key, text) = pair.split_once('=').ok_or_else(malformed)?;
        let mut values = HelmValues::default();
        if is_string {
            values.set_string(key, text)?
        } else {
            values.set(key, text)?
        }
        let change = Self::unset(key)?;
        Ok(Self {
            value: values.tree().follow(&change.steps).cloned(),
            ..change
        })
    }

    /// Sets the string at the end of `steps`.
    pub fn to_text(steps: &[Step], text: &str) -> Self {
        Self {
            key: spelled(steps),
            steps: steps.to_vec(),
            value: Some(Node::string(text)),
        }
    }

    /// A wrapper chart's file has the dependency's name above all values. A key that was copied
    /// from there, with that name, is taken without it.
    pub fn without_wrapper(
        mut self,
        model: &Model,
        workload: &Workload,
        chart: Option<&str>,
    ) -> Self {
        let Ok(Some(release)) = release_of(model, workload, chart) else {
            return self;
        };
        let name = release.spec["alias"].str().unwrap_or(&release.chart_name);
        let (layers, _) = Values::read(&release.values, model.snapshot);
        // Some charts, such as Gitea's, have a key of their own name.
        if release.carrier == Carrier::Wrapper
            && layers.iter().all(|layer| layer.get(name).is_none())
            && let Some(rest) = self.key.strip_prefix(&format!("{name}."))
        {
            self.key = rest.to_owned();
            self.steps.remove(0);
        }
        self
    }

    /// Makes one change for each scalar or list in the tree.
    pub fn each_of(tree: &Node, above: &[&str]) -> Vec<Self> {
        if tree.is_map() {
            let entries = tree.entries().iter();
            return entries
                .flat_map(|(key, value)| Self::each_of(value, &[above, &[key.text()]].concat()))
                .collect();
        }
        let change = || Self {
            key: above.join("."),
            steps: keys(above),
            value: Some(tree.clone()),
        };
        (!above.is_empty()).then(change).into_iter().collect()
    }
}
