//! One operation of RFC 6902.

use crate::limits;
use crate::yaml::Node;

#[derive(Clone, Copy)]
enum Change<'a> {
    Add(&'a Node),
    Replace(&'a Node),
    Remove,
}

fn steps(pointer: &Node) -> Vec<String> {
    pointer
        .text()
        .split('/')
        .skip(1)
        .take(limits::YAML_DEPTH)
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect()
}

/// `None` when the operation does not apply.
pub(super) fn apply(node: &Node, operation: &Node) -> Option<Node> {
    let (path, from) = (steps(&operation["path"]), steps(&operation["from"]));
    let source = || {
        from.iter().try_fold(node, |node, step| {
            node.get(step)
                .or_else(|| node.items().get(step.parse::<usize>().ok()?))
        })
    };
    match operation["op"].text() {
        "add" => changed(node, &path, Change::Add(&operation["value"])),
        "replace" => changed(node, &path, Change::Replace(&operation["value"])),
        "remove" => changed(node, &path, Change::Remove),
        // Copying a value into itself again and again would double it each time.
        "copy" if !path.starts_with(&from) => changed(node, &path, Change::Add(source()?)),
        "move" => changed(
            &changed(node, &from, Change::Remove)?,
            &path,
            Change::Add(source()?),
        ),
        _ => None,
    }
}

fn changed(node: &Node, path: &[String], change: Change) -> Option<Node> {
    let (step, rest) = path.split_first()?;
    if node.is_list() {
        let mut items = node.items().to_vec();
        let index = if step == "-" {
            items.len()
        } else {
            step.parse().ok()?
        };
        match change {
            _ if !rest.is_empty() => items[index] = changed(items.get(index)?, rest, change)?,
            Change::Add(value) if index <= items.len() => items.insert(index, value.clone()),
            Change::Replace(value) => *items.get_mut(index)? = value.clone(),
            Change::Remove if index < items.len() => drop(items.remove(index)),
            _ => return None,
        }
        return Some(Node::list(items).placed(node.at));
    }
    let mut map = node.clone();
    match change {
        _ if !rest.is_empty() => map.set(&[step], changed(&node[step.as_str()], rest, change)?),
        Change::Add(value) | Change::Replace(value) => map.set(&[step], value.clone()),
        Change::Remove => map.remove(&[step]),
    }
    Some(map)
}
