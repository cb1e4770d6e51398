//! The git server and the chart repository that Argo CD reads from.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::network::is_inside_a_namespace;
use crate::support::Repo;

const CHARTS: &str = "127.0.0.1:8879";
/// The port is the one that `git://` stands for.
const GIT: &str = "127.0.0.1:9418";

/// Points a text at these servers.
pub fn with_local_hosts(text: &str) -> String {
    text.replace("https://git.example.com", "git://127.0.0.1")
        .replace("https://charts.example.com", &format!("http://{CHARTS}"))
}

pub fn serve_charts(folder: PathBuf) {
    let listener = TcpListener::bind(CHARTS).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split(' ').nth(1));
            let file = std::fs::read(folder.join(path.unwrap_or_default().trim_start_matches('/')));
            let status = if file.is_ok() {
                "200 OK"
            } else {
                "404 Not Found"
            };
            let body = file.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            drop(stream.write_all(&[head.as_bytes(), &body].concat()));
        }
    });
}

/// `git daemon` lets only five connections wait, and Argo CD opens twenty at once. The kernel
/// resets some of the rest. So we listen here, with a longer queue, and hand each one to git.
pub fn serve_git(folder: PathBuf) {
    let listener = TcpListener::bind(GIT).unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let folder = folder.clone();
            std::thread::spawn(move || answer_git(stream, &folder));
        }
    });
}

fn answer_git(stream: TcpStream, folder: &Path) {
    let socket = OwnedFd::from(stream);
    Command::new("git")
        .args(["daemon", "--inetd", "--export-all", "--base-path=."])
        .arg("--log-destination=none")
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .stdin(socket.try_clone().unwrap())
        .stdout(socket)
        .status()
        .unwrap();
}

/// Asks as Argo CD does, with the length and the request in separate packets.
fn first_reference(repository: &str) -> std::io::Result<String> {
    let request = format!("git-upload-pack /{repository}\0");
    let mut stream = TcpStream::connect(GIT)?;
    stream.set_nodelay(true)?;
    stream.write_all(format!("{:04x}", request.len() + 4).as_bytes())?;
    stream.write_all(request.as_bytes())?;
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(line)
}

#[test]
fn the_git_server_answers_many_clients_at_once() {
    if !is_inside_a_namespace("argo_cd::hosts::the_git_server_answers_many_clients_at_once") {
        return;
    }
    let repo = Repo::empty();
    let head = repo.write("README", "").commit().git("rev-parse HEAD");
    serve_git(repo.sandbox.to_path_buf());
    for _ in 0..10 {
        let ask = |_| std::thread::spawn(|| first_reference("repo"));
        let clients: Vec<_> = (0..60).map(ask).collect();
        for client in clients {
            let line = client.join().unwrap().unwrap();
            assert!(line.contains(head.stdout.trim()), "{line}");
        }
    }
}
