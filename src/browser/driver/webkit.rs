//! WebKit, over classic WebDriver. A session is a browser of its own, and so a fresh context.

use std::path::Path;
use std::time::Duration;

use fantoccini::error::{CmdError, ErrorStatus};
use fantoccini::wd::{TimeoutConfiguration, WebDriverCompatibleCommand};
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use url::Url;

use super::input::Gesture;
use super::rpc::text;
use super::{Observed, Reply, Trouble, announcement, failed_start};
use crate::browser::{Settings, site};
use crate::config::Device;
use crate::error::{Error, Result};
use crate::process::{self, Service, Spec, Stream, Worker};
use crate::text::pattern;

const RECORDER: &str = include_str!("webkit.js");

pub struct Webkit {
    address: Url,
    session: Option<Client>,
    observed: Observed,
    _driver: Service,
    _screen: Option<Service>,
}

impl Webkit {
    pub async fn launch(settings: &Settings) -> Result<Self> {
        let mut worker = Worker::default();
        let (scratch, port) = (worker.scratch()?.to_owned(), crate::process::free_port()?);
        let mut spec = Spec::new(&settings.program, &scratch).args([format!("--port={port}")]);
        let mut screen = None;
        // WebKitGTK has no headless mode, so it gets a screen that nobody sees.
        if cfg!(target_os = "linux") && !settings.headed {
            let (xvfb, display) = virtual_screen(&scratch, settings.device).await?;
            screen = Some(xvfb);
            spec = spec
                .env("DISPLAY", format!(":{display}"))
                .env("GDK_BACKEND", "x11")
                .env("NO_AT_BRIDGE", "1")
                .env("HOME", &scratch)
                .env("TMPDIR", scratch.join("tmp"));
        }
        let (driver, address) = (Service::start(worker, spec)?, site::local_url(port));
        while !site::answers(&address).await {
            if driver.ending().is_some() {
                return Err(failed_start("WebKit's driver", &driver).await);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(Self {
            address,
            session: None,
            observed: Observed::default(),
            _driver: driver,
            _screen: screen,
        })
    }

    fn session(&self) -> Reply<&Client> {
        self.session.as_ref().ok_or_else(|| Trouble::Lost("the browser is gone".into()))
    }

    pub async fn open(&mut self, device: Device) -> Reply<()> {
        let wanted =
            [("unhandledPromptBehavior".to_owned(), json!("accept"))].into_iter().collect();
        let session = ClientBuilder::new(HttpConnector::new())
            .capabilities(wanted)
            .connect(self.address.as_str())
            .await;
        let session = self
            .session
            .insert(session.map_err(|why| Trouble::Lost(format!("WebKit did not start: {why}")))?);
        // Our own deadline is the one that counts.
        let never = Some(Duration::from_secs(24 * 3600));
        session.update_timeouts(TimeoutConfiguration::new(never, never, None)).await?;
        let frame = session
            .execute("return [outerWidth - innerWidth, outerHeight - innerHeight]", Vec::new())
            .await?;
        let [wider, taller] = [0, 1].map(|side| frame[side].as_u64().unwrap_or(0) as u32);
        Ok(session.set_window_size(device.width + wider, device.height + taller).await?)
    }

    pub async fn close(&mut self) -> Reply<()> {
        match self.session.take() {
            Some(session) => Ok(session.close().await?),
            None => Ok(()),
        }
    }

    pub async fn goto(&mut self, url: &str) -> Reply<()> {
        Ok(self.session()?.goto(url).await?)
    }

    pub async fn eval(&mut self, expression: &str) -> Reply<Value> {
        let script = format!(
            "{RECORDER}\nconst before = takeRecord();\n\
             return ({expression}).then((answer) => [answer, [...before, ...takeRecord()]]);"
        );
        let mut reply = self.session()?.execute(&script, Vec::new()).await?;
        for entry in reply[1].as_array().into_iter().flatten() {
            match entry[2].as_u64() {
                None => self.observed.console(text(&entry[0]), text(&entry[1])),
                status => {
                    self.observed.request("", text(&entry[0]), text(&entry[1]));
                    self.observed.response("", status);
                }
            }
        }
        Ok(reply.get_mut(0).map(Value::take).unwrap_or_default())
    }

    pub async fn perform(&mut self, gesture: &Gesture<'_>) -> Reply<()> {
        Ok(self.session()?.issue_cmd(Actions(gesture.as_actions())).await.map(drop)?)
    }

    pub async fn screenshot(&mut self, _page: Option<[f64; 2]>) -> Reply<Vec<u8>> {
        Ok(self.session()?.screenshot().await?)
    }

    pub fn observed(&mut self) -> &mut Observed {
        &mut self.observed
    }
}

async fn virtual_screen(dir: &Path, device: Device) -> Result<(Service, String)> {
    let missing = || {
        Error::blocked("WebKit needs `Xvfb`, which is not installed")
            .hint("On Debian: `apt-get install xvfb`.")
    };
    let size = format!("{}x{}x24", device.width + 400, device.height + 400);
    let spec = Spec::new(process::find("Xvfb", dir).ok_or_else(missing)?, dir).args([
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        &size,
    ]);
    let xvfb = Service::start(Worker::default(), spec)?;
    let display = announcement("Xvfb", &xvfb, Stream::Stdout, pattern!(r"^(\d+)\n")).await?;
    Ok((xvfb, display))
}

/// Input in the form that Firefox is sent too.
#[derive(Debug)]
struct Actions(Value);

impl WebDriverCompatibleCommand for Actions {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}/actions", session.unwrap_or_default()))
    }

    fn method_and_body(&self, _: &Url) -> (http::Method, Option<String>) {
        (http::Method::POST, Some(json!({"actions": self.0}).to_string()))
    }
}

impl From<CmdError> for Trouble {
    fn from(error: CmdError) -> Self {
        match &error {
            CmdError::Standard(said)
                if !matches!(
                    said.error,
                    ErrorStatus::InvalidSessionId | ErrorStatus::NoSuchWindow
                ) =>
            {
                Self::Refused(error.to_string())
            }
            _ => Self::Lost(format!("the browser is gone: {error}")),
        }
    }
}
