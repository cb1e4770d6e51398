//! Read-only questions to the `git` binary. A repository need not have one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub fn top_level(start: &Path) -> Option<PathBuf> {
    start
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(Path::to_path_buf)
}

pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(folder)
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null());
    command
}

/// Standard output, or the reason for the failure.
pub fn output(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    output_of(command(folder).args(arguments))
}

pub fn output_of(command: &mut Command) -> Result<String, String> {
    let output = command
        .output()
        .map_err(|error| format!("cannot run git: {error}"))?;
    let text = |bytes| {
        String::from_utf8_lossy(bytes)
            .trim_end_matches(['\r', '\n'])
            .to_owned()
    };
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}

/// Only when `root` is itself a checkout: a folder inside another project does not share its remote.
fn own_output(root: &Path, arguments: &[&str]) -> Option<String> {
    root.join(".git")
        .exists()
        .then(|| output(root, arguments).ok())?
}

/// `origin` first, and without any credentials.
pub fn remote_urls(root: &Path) -> Vec<String> {
    let listed =
        own_output(root, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    let mut remotes: Vec<(&str, &str)> = listed
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    remotes.sort_by_key(|(key, _)| *key != "remote.origin.url");
    remotes
        .into_iter()
        .map(|(_, url)| without_credentials(url))
        .collect()
}

pub fn without_credentials(address: &str) -> String {
    match url::Url::parse(address) {
        Ok(mut url)
            if url.scheme().contains("http")
                && (!url.username().is_empty() || url.password().is_some()) =>
        {
            let _ = (url.set_username(""), url.set_password(None));
            url.into()
        }
        _ => address.to_owned(),
    }
}

/// The branch that the remote calls its default.
pub fn default_branch(root: &Path) -> Option<String> {
    let head = own_output(
        root,
        &["symbolic-ref", "--short", "refs/remotes/origin/HEAD"],
    );
    let trunk = || {
        own_output(root, &["symbolic-ref", "--short", "HEAD"]).filter(|branch| branch == "master")
    };
    let committed =
        |_: &String| own_output(root, &["rev-parse", "--verify", "--quiet", "HEAD"]).is_some();
    head.and_then(|head| head.strip_prefix("origin/").map(str::to_owned))
        .or_else(|| trunk().filter(committed))
}
