//! The app under test: a server that nvst starts, or one that must already answer.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tokio::net::TcpStream;
use url::{Host, Position, Url};

use super::sign_in::SignIns;
use super::suite::Case;
use crate::check::Shell;
use crate::config::BrowserConfig;
use crate::error::{Code, Error, Result};
use crate::process::free_port;
use crate::process::{Service, Spec, Worker};
use crate::text::{self, Timeout};

const SERVE_TIMEOUT: Timeout = Timeout::seconds(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(15);

/// Dropping it ends a server that it started, and never any other.
#[derive(Default)]
pub struct Site {
    pub url: Option<Url>,
    pub(super) sign_ins: SignIns,
    server: Option<Service>,
}

impl Site {
    /// An app that somebody else runs.
    pub fn existing(url: Url) -> Self {
        Self { url: Some(url), ..Self::default() }
    }

    /// Starts the configured server in `dir`, or makes sure that what `cases` open is there.
    pub async fn open(config: &BrowserConfig, dir: &Path, cases: &[&Case]) -> Result<Self> {
        let url = config.base_url.clone().map(|base| base.0);
        if let Some(command) = &config.serve {
            return Self::serve(Shell::find(dir).server(command, dir), url, config.serve_timeout)
                .await;
        }
        let first_pages =
            cases.iter().filter_map(|case| Url::parse(case.navigations().next()?.1).ok());
        let targets: Vec<_> = url.clone().map_or_else(|| first_pages.collect(), |url| vec![url]);
        let mut tried = HashSet::new();
        for target in
            targets.iter().filter(|target| is_direct(target) && tried.insert(target.origin()))
        {
            if let Err(cause) = connect(target).await {
                let origin = target.origin().ascii_serialization();
                return Err(unreachable(format!("nothing answers at {origin}: {cause}"))
                    .hint("Start the app first, or let nvst start it with --serve COMMAND."));
            }
        }
        Ok(Self { url, ..Self::default() })
    }

    /// Runs `spec` with `PORT` set, and waits until it answers at `url`, or on a free port.
    pub async fn serve(spec: Spec, url: Option<Url>, timeout: Option<Timeout>) -> Result<Self> {
        let url = match url {
            Some(url) if connect(&url).await.is_ok() => {
                return Err(unreachable(format!("another program already listens at {url}"))
                    .hint("Stop it, or test it as it is by starting no server."));
            }
            Some(url) => url,
            None => local_url(free_port()?),
        };
        let command = spec.args.last().map(|command| command.to_string_lossy().into_owned());
        let port = url.port_or_known_default().unwrap_or_default();
        let server = Service::start(Worker::default(), spec.env("PORT", port.to_string()))?;
        let (timeout, start) = (timeout.unwrap_or(SERVE_TIMEOUT), Instant::now());
        let site = Self { url: Some(url.clone()), server: Some(server), ..Self::default() };
        // A first request can take long, while a development server compiles.
        while tokio::time::timeout(timeout.0.saturating_sub(start.elapsed()), answers(&url)).await
            != Ok(true)
        {
            site.require_alive()?;
            if start.elapsed() >= timeout.0 {
                let problem = format!(
                    "`{}` did not answer at {url} within {timeout}",
                    command.unwrap_or_default()
                );
                return Err(site.failure(&problem).hint(
                    "It must listen on $PORT. `serve-timeout` under [browser] gives it longer; for \
                     `commands.dev`, `devServer.startupTimeout` does.",
                ));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(site)
    }

    /// Fails if a server that nvst started has ended.
    pub fn require_alive(&self) -> Result<()> {
        match self.server.as_ref().and_then(Service::ending) {
            Some(ending) => Err(self
                .failure(&format!("the server {ending}"))
                .hint("Mend its command. It must stay in the foreground, and listen on $PORT.")),
            None => Ok(()),
        }
    }

    fn failure(&self, problem: &str) -> Error {
        let output = self.server.as_ref().map(|server| server.output_end(20)).unwrap_or_default();
        unreachable(format!("{problem}\n{}", text::indent(&output, "  | ")).trim_end().to_owned())
    }
}

fn unreachable(problem: String) -> Error {
    Error::blocked(problem).coded(Code::TargetUnreachable)
}

pub fn local_url(port: u16) -> Url {
    Url::parse(&format!("http://localhost:{port}/")).expect("a valid URL")
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether a browser would connect to the URL itself, rather than through a proxy.
fn is_direct(url: &Url) -> bool {
    let is_proxy =
        |name: &str| matches!(&*name.to_lowercase(), "http_proxy" | "https_proxy" | "all_proxy");
    let proxied = std::env::vars_os().any(|(name, _)| is_proxy(&name.to_string_lossy()));
    url.scheme().starts_with("http") && (is_loopback(url) || !proxied)
}

/// Browsers try both loopback addresses for every `*.localhost`, whatever the resolver says.
async fn connect(url: &Url) -> std::io::Result<TcpStream> {
    let port = url.port_or_known_default().unwrap_or_default();
    let local = [SocketAddr::from((Ipv6Addr::LOCALHOST, port)), (Ipv4Addr::LOCALHOST, port).into()];
    let connecting = async {
        match url.domain() {
            Some(_) if is_loopback(url) => TcpStream::connect(&local[..]).await,
            _ => TcpStream::connect(format!("{}:{port}", url.host_str().unwrap_or_default())).await,
        }
    };
    tokio::time::timeout(CONNECT_TIMEOUT, connecting).await?
}

/// Whether the URL gives an HTTP response that does not mean "not ready yet".
pub async fn answers(url: &Url) -> bool {
    let Ok(address) = connect(url).await.and_then(|stream| stream.peer_addr()) else {
        return false;
    };
    if url.scheme() == "https" {
        return true;
    }
    let target = format!("http://{address}{}", &url[Position::BeforePath..Position::AfterQuery]);
    let request =
        http::Request::get(target).header("host", &url[Position::BeforeHost..Position::AfterPort]);
    let Ok(request) = request.body(String::new()) else { return false };
    let client = Client::builder(TokioExecutor::new()).build_http();
    let Ok(response) = client.request(request).await else { return false };
    let is_ready = !matches!(response.status().as_u16(), 502..=504);
    // Hanging up early would make many servers log a broken pipe.
    let _ = tokio::time::timeout(PAUSE * 4, response.collect()).await;
    is_ready
}
