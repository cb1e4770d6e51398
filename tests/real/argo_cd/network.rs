//! Gives a test a network of its own.

use std::process::Command;

use crate::programs;
use crate::support::Run;

const INSIDE: &str = "SCAFFOLD_TEST_IN_NAMESPACE";

/// Argo CD's metrics port binds every address, so a test runs again where there is only loopback.
/// Returns true in that second run. In the first, it returns once the second has passed.
pub fn is_inside_a_namespace(test: &str) -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let unshare = |flags: &str, script: &str| {
        let mut command = Command::new("unshare");
        let script = format!("PATH=$PATH:/usr/sbin:/sbin ip link set lo up && {script}");
        command.args([flags, "sh", "-c", &script, "sh"]);
        command.env("PATH", programs::path()).env(INSIDE, "1");
        command
    };
    let flags = ["-n", "-rn"]
        .into_iter()
        .find(|flags| Run::of(&mut unshare(flags, "true"), b"").code == 0)
        .expect("Argo CD needs a network namespace: install iproute2, and run as root or allow user namespaces");
    let mut again = unshare(flags, "exec \"$@\"");
    again.arg(std::env::current_exe().unwrap());
    let run = Run::of(again.args(["--exact", test, "--nocapture"]), b"");
    println!("{}", run.ok().says("1 passed").stdout);
    false
}
