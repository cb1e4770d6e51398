//! Rights that a neighbour needed are never handed on, however many share them.

use super::outputs::Outputs;
use crate::yaml::Node;

fn is_privilege(key: &str, value: &Node) -> bool {
    match key {
        "privileged" | "allowPrivilegeEscalation" | "hostNetwork" | "hostPID" | "hostIPC" => {
            value.is_true()
        }
        "runAsNonRoot" => !value.is_true(),
        "runAsUser" | "runAsGroup" | "fsGroup" => value.text() == "0",
        "hostPath" | "hostPort" | "procMount" | "rbac" | "supplementalGroups" | "sysctls" => true,
        _ => value["type"].text() == "Unconfined",
    }
}

/// Takes them out of a security context, or of Helm values. A map that held nothing else goes too.
pub fn without_privileges(node: &Node) -> Node {
    if node.is_list() {
        return Node::list(node.items().iter().map(without_privileges));
    }
    if !node.is_map() {
        return node.clone();
    }
    let kept = node.entries().iter().filter_map(|(key, value)| {
        let mut rest = without_privileges(value);
        if key.text() == "capabilities" {
            rest.remove(&["add"]);
        }
        let is_emptied = rest.is_empty() && !value.is_empty();
        (!is_emptied && !is_privilege(key.text(), value)).then(|| (key.clone(), rest))
    });
    Node::from_entries(kept)
}

/// The neighbours' pods needed that level, and nothing says that ours do. `keys` lead to a Namespace's labels.
pub fn drop_privileged_level(holder: &mut Node, keys: &[&str], out: &mut Outputs) {
    const PREFIX: &str = "pod-security.kubernetes.io/";
    let labels = holder.dig(keys).clone();
    for mode in ["enforce", "audit", "warn"] {
        let label = format!("{PREFIX}{mode}");
        if labels[&*label].text() == "privileged" {
            holder.remove(&[keys, &[&label]].concat());
            holder.remove(&[keys, &[&format!("{label}-version")]].concat());
        }
    }
    if labels[&*format!("{PREFIX}enforce")].text() == "privileged" {
        out.notes.push(format!("the neighbours' namespaces are privileged, which is never copied: --namespace-label {PREFIX}enforce=LEVEL sets a level"));
    }
}

#[cfg(test)]
mod tests {
    use super::without_privileges;
    use crate::yaml::sample;

    #[test]
    fn what_widens_rights_goes_at_any_depth_and_what_narrows_them_stays() {
        let theirs = sample(
            "{pod: {hostNetwork: true, seccompProfile: {type: Unconfined}}, extra: {}, containers: \
             [{runAsUser: 0, fsGroup: 568, privileged: false, capabilities: {add: [NET_ADMIN], drop: [ALL]}}]}",
        );
        let ours = "{extra: {}, containers: [{fsGroup: 568, privileged: false, capabilities: {drop: [ALL]}}]}";
        assert!(without_privileges(&theirs).same(&sample(ours)));
    }
}
