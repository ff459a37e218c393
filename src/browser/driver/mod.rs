//! One small interface over three browsers and their protocols.

mod chromium;
mod firefox;
mod input;
mod locate;
mod observed;
mod rpc;
mod webkit;

use std::time::Duration;

use serde_json::Value;

pub use input::{Chord, Gesture};
pub use locate::locate;
pub use observed::Observed;

use super::Settings;
use crate::config::Brand;
use crate::error::{Error, Result};
use crate::process::{Service, Stream};
use crate::text;

const LAUNCH_TIMEOUT: Duration = Duration::from_secs(90);

/// Why a command did not work.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// The browser or the page is gone.
    Lost(String),
    /// The browser said no, often just because the page was navigating.
    Refused(String),
}

pub type Reply<T> = Result<T, Trouble>;

/// A running browser with at most one page. Dropping it ends the browser and removes its profile.
pub enum Browser {
    Chromium(chromium::Chromium),
    Firefox(Box<firefox::Firefox>),
    Webkit(webkit::Webkit),
}

macro_rules! each {
    ($browser:expr, $inner:ident => $call:expr) => {
        match $browser {
            Browser::Chromium($inner) => $call,
            Browser::Firefox($inner) => $call,
            Browser::Webkit($inner) => $call,
        }
    };
}

impl Browser {
    pub async fn launch(settings: &Settings) -> Result<Self> {
        let launch = async {
            Ok(match settings.brand {
                Brand::Chromium => Self::Chromium(chromium::Chromium::launch(settings).await?),
                Brand::Firefox => {
                    Self::Firefox(Box::new(firefox::Firefox::launch(settings).await?))
                }
                Brand::Webkit => Self::Webkit(webkit::Webkit::launch(settings).await?),
            })
        };
        let too_slow =
            |_| Error::blocked(format!("{} did not start in time", settings.program.display()));
        tokio::time::timeout(LAUNCH_TIMEOUT, launch).await.map_err(too_slow)?
    }

    /// Opens a page in a fresh context, with no cookies or storage.
    pub async fn open(&mut self, settings: &Settings) -> Reply<()> {
        *self.observed() = Observed::default();
        each!(self, browser => browser.open(settings.device).await)
    }

    /// Discards the page and its context.
    pub async fn close(&mut self) -> Reply<()> {
        each!(self, browser => browser.close().await)
    }

    /// Returns once the new page has replaced the old, which may be before it has loaded.
    pub async fn goto(&mut self, url: &str) -> Reply<()> {
        each!(self, browser => browser.goto(url).await)
    }

    /// Evaluates an expression that gives a promise of JSON text.
    pub async fn eval(&mut self, expression: &str) -> Reply<Value> {
        let text = each!(self, browser => browser.eval(expression).await)?;
        text::lenient_json(text.as_str().unwrap_or_default().as_bytes())
            .ok_or_else(|| Trouble::Refused("the page gave no answer".into()))
    }

    /// Sends input as a person's devices would, so that the page sees trusted events.
    pub async fn perform(&mut self, gesture: &Gesture<'_>) -> Reply<()> {
        each!(self, browser => browser.perform(gesture).await)
    }

    /// A PNG of the viewport, or of the page of this size where the browser can.
    pub async fn screenshot(&mut self, page: Option<[f64; 2]>) -> Reply<Vec<u8>> {
        each!(self, browser => browser.screenshot(page).await)
    }

    /// Whether a navigation's request is among those that are observed.
    pub fn reports_navigation(&self) -> bool {
        !matches!(self, Self::Webkit(_))
    }

    pub fn observed(&mut self) -> &mut Observed {
        each!(self, browser => browser.observed())
    }
}

fn decode_png(base64: &Value) -> Reply<Vec<u8>> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let png = base64.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    png.filter(|png| !png.is_empty()).ok_or_else(|| Trouble::Refused("no picture came".into()))
}

/// Waits for a program to print what `pattern`'s first group matches.
async fn announcement(
    name: &str,
    service: &Service,
    stream: Stream,
    pattern: &regex::Regex,
) -> Result<String> {
    loop {
        if let Some(found) = pattern.captures(&service.output(stream)) {
            return Ok(found[1].to_owned());
        }
        if service.ending().is_some() {
            return Err(failed_start(name, service).await);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

async fn failed_start(name: &str, service: &Service) -> Error {
    // Its pipe can close before its last words have reached us.
    for _ in (0..100).take_while(|_| service.ending().is_none()) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let ending = service.ending().map_or("does not answer".into(), |ending| ending.to_string());
    let output = text::indent(&service.output_end(10), "  | ");
    Error::blocked(format!("{name} could not start: it {ending}\n{output}").trim_end())
        .hint("Try starting it by hand. `nvst doctor` shows which program nvst uses.")
}
