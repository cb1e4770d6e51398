//! Requests with short time-outs, bounded replies, retries, and redirects that leave credentials behind.

use std::io::Read;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::{Answer, Miss};

const CONNECT: Duration = Duration::from_secs(3);
const SILENCE: Duration = Duration::from_secs(5);
const WHOLE_REPLY: Duration = Duration::from_secs(60);
const LONGEST_RETRY_WAIT: u64 = 3;
const RETRIES: usize = 3;
const REDIRECTS: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub accept: &'a str,
    pub authorization: Option<&'a str>,
    /// Sent by POST.
    pub form: Option<&'a [(&'a str, &'a str)]>,
    pub limit: u64,
}

pub struct Reply {
    pub status: u16,
    /// After redirects.
    pub url: Url,
    headers: ureq::http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// A header may come several times.
    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers
            .get_all(name)
            .into_iter()
            .filter_map(|value| value.to_str().ok())
    }

    pub fn successful(self) -> Answer<Self> {
        match self.status {
            200..=299 => Ok(self),
            404 => Err(Miss::Absent),
            401 | 403 => Err(Miss::Unanswered(format!(
                "{} answered {}: it needs a login, or the path is wrong",
                host(&self.url),
                self.status
            ))),
            status => Err(Miss::Unanswered(format!(
                "{} answered {status}",
                host(&self.url)
            ))),
        }
    }

    pub fn json(&self) -> Answer<serde_json::Value> {
        serde_json::from_slice(&self.body).map_err(|_| self.malformed())
    }

    pub fn malformed(&self) -> Miss {
        Miss::Unanswered(format!("{} sent a malformed reply", host(&self.url)))
    }
}

fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

pub fn parse_url(address: &str) -> Answer<Url> {
    Url::parse(address).map_err(|_| Miss::Unanswered("its address is not a URL".into()))
}

#[derive(Default)]
pub struct Http {
    /// Through the environment's proxy, and without it.
    agents: [OnceLock<Agent>; 2],
    /// Hosts that did not answer are not tried again.
    silent: Mutex<HashMap<String, String>>,
}

impl Http {
    fn agent(&self, url: &Url) -> &Agent {
        let is_local = url.host_str().is_some_and(|name| {
            name == "localhost"
                || name
                    .trim_matches(['[', ']'])
                    .parse::<std::net::IpAddr>()
                    .is_ok_and(|ip| ip.is_loopback())
        });
        self.agents[usize::from(is_local)].get_or_init(|| {
            let tls = TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build();
            let config = Agent::config_builder()
                .tls_config(tls)
                .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local))
                .http_status_as_error(false)
                .max_redirects(0)
                .user_agent(concat!("scaffold/", env!("CARGO_PKG_VERSION")))
                .timeout_resolve(Some(CONNECT))
                .timeout_connect(Some(CONNECT))
                .timeout_per_read(Some(SILENCE))
                .timeout_global(Some(WHOLE_REPLY));
            config.build().new_agent()
        })
    }

    fn send_once(&self, url: &Url, request: Request) -> Answer<Reply> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Miss::Unanswered(format!(
                "a reply points to a `{}:` address",
                url.scheme()
            )));
        }
        let silent = || self.silent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(why) = silent().get(host(url)) {
            return Err(Miss::Unanswered(why.clone()));
        }
        let sent = match request.form {
            Some(form) => self
                .agent(url)
                .post(url.as_str())
                .send_form(form.iter().copied()),
            None => {
                let get = self
                    .agent(url)
                    .get(url.as_str())
                    .header("Accept", request.accept);
                request
                    .authorization
                    .into_iter()
                    .fold(get, |get, value| get.header("Authorization", value))
                    .call()
            }
        };
        let (parts, body) = sent
            .map_err(|error| {
                let why = if error.to_string().contains("UnknownIssuer") {
                    format!(
                        "the certificate of {} is from an unknown authority: add that to the system's store, or name it in SSL_CERT_FILE",
                        host(url)
                    )
                } else {
                    format!("{} did not answer ({error})", host(url))
                };
                silent().insert(host(url).to_owned(), why.clone());
                Miss::Unanswered(why)
            })?
            .into_parts();
        let mut bytes = Vec::new();
        let declared = body.content_length().unwrap_or(0);
        let read = body
            .into_reader()
            .take(if declared > request.limit {
                0
            } else {
                request.limit + 1
            })
            .read_to_end(&mut bytes);
        read.map_err(|error| {
            Miss::Unanswered(format!("the reply of {} broke off ({error})", host(url)))
        })?;
        if declared.max(bytes.len() as u64) > request.limit {
            return Err(Miss::Unanswered(format!(
                "the reply of {} is larger than the limit of {}",
                host(url),
                crate::limits::mebibytes(request.limit)
            )));
        }
        Ok(Reply {
            status: parts.status.as_u16(),
            url: url.clone(),
            headers: parts.headers,
            body: bytes,
        })
    }

    pub fn send(&self, start: &Url, request: Request) -> Answer<Reply> {
        let (mut url, mut retries) = (start.clone(), 0);
        for _ in 0..REDIRECTS + RETRIES {
            let is_same_origin = url.origin() == start.origin();
            let reply = self.send_once(
                &url,
                if is_same_origin {
                    request
                } else {
                    Request {
                        authorization: None,
                        form: None,
                        ..request
                    }
                },
            )?;
            match reply.status {
                301..=303 | 307 | 308 => {
                    let target = reply
                        .headers("location")
                        .find_map(|location| url.join(location).ok());
                    url = target.ok_or_else(|| reply.malformed())?;
                }
                408 | 429 | 502..=504 if retries < RETRIES => {
                    retries += 1;
                    let asked = reply
                        .headers("retry-after")
                        .find_map(|wait| wait.trim().parse::<u64>().ok());
                    if asked.is_some_and(|seconds| seconds > LONGEST_RETRY_WAIT) {
                        retries = RETRIES;
                    }
                    std::thread::sleep(asked.map_or(Duration::from_millis(300), |seconds| {
                        Duration::from_secs(seconds.min(LONGEST_RETRY_WAIT))
                    }));
                }
                _ => return Ok(reply),
            }
        }
        Err(Miss::Unanswered(format!(
            "{} redirects too often",
            host(start)
        )))
    }
}
