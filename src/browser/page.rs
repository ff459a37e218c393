//! Waits on a page. Nothing sleeps for a fixed time: each wait ends when its condition holds.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::driver::{Browser, Chord, Gesture, Trouble};
use super::suite::{Claim, Target};
use crate::text::Timeout;

/// How long the page polls by itself before it reports back.
const PATIENCE: Duration = Duration::from_millis(300);

/// The script without comments and indents, since it is sent with every call.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = include_str!("page.js").lines().map(str::trim);
    let code = lines.filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join("\n");
    crate::text::pattern!(r"(?s)/\*\*.*?\*/").replace_all(&code, "").into_owned()
});

/// Why a wait ended badly.
#[derive(Debug)]
pub enum Miss {
    /// Time ran out; this is how things last stood.
    Late(String),
    Never(String),
    Lost(String),
}

impl From<Trouble> for Miss {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Lost(why) => Self::Lost(why),
            Trouble::Refused(why) => Self::Never(why),
        }
    }
}

/// What is done to an element.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    Click,
    Submit,
    Hover,
    Fill(&'a str),
    Select(&'a str),
    /// Fill, select or tick, as suits the field.
    Field(&'a str),
    Press(&'a Chord),
}

pub struct Picture {
    pub png: Vec<u8>,
    /// Why the picture may not show what the test is about.
    pub doubts: Vec<String>,
}

/// What the page says of itself once it is at rest.
#[derive(Default, Deserialize)]
struct Rest {
    size: Option<[f64; 2]>,
    /// A pane that scrolls in the page's place.
    pane: Option<String>,
    status: Option<u16>,
}

pub struct Page<'a>(pub &'a mut Browser);

impl Page<'_> {
    async fn call(&mut self, call: &Value) -> Result<Value, Trouble> {
        self.0.eval(&format!("({})({call})", *SCRIPT)).await
    }

    /// Repeats a call until it is done. A navigating page refuses calls, so those are retried.
    async fn until(&mut self, mut call: Value, deadline: Instant) -> Result<Value, Miss> {
        let (mut state, mut quiet_rounds) = (None, 0);
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            call["patience"] = json!(left.min(PATIENCE).as_millis());
            // A download or a 204 starts like a navigation, but the page stays.
            quiet_rounds = if self.0.observed().awaits_document() { 0 } else { quiet_rounds + 1 };
            let is_over = left.is_zero() || (quiet_rounds > 2 && self.0.reports_navigation());
            call["stays"] = (quiet_rounds > 0 && is_over).into();
            match self.call(&call).await {
                Ok(mut answer) => match (answer["fail"].as_str(), answer["wait"].as_str()) {
                    (Some(why), _) => return Err(Miss::Never(why.into())),
                    (_, Some(why)) => state = Some(why.to_owned()),
                    _ if answer["done"].is_null() => {}
                    _ => return Ok(answer["done"].take()),
                },
                Err(Trouble::Lost(why)) => return Err(Miss::Lost(why)),
                Err(Trouble::Refused(why)) => {
                    state.get_or_insert(why);
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
            }
            if left.is_zero() {
                return Err(Miss::Late(state.unwrap_or_default()));
            }
        }
    }

    pub async fn open(&mut self, url: &str, limit: Timeout) -> Result<(), Miss> {
        let deadline = Instant::now() + limit.0;
        self.0.goto(url).await?;
        self.until(json!({"op": "load"}), deadline).await.map(drop)
    }

    pub async fn assert(&mut self, claim: &Claim, limit: Timeout) -> Result<(), Miss> {
        self.until(json!({"op": "assert", "claim": claim}), Instant::now() + limit.0)
            .await
            .map(drop)
    }

    /// Acts once the element is visible, still, enabled and uncovered; again if the input missed.
    pub async fn act(
        &mut self,
        target: &Target,
        intent: Intent<'_>,
        limit: Timeout,
    ) -> Result<(), Miss> {
        let deadline = Instant::now() + limit.0;
        let (name, value) = match intent {
            Intent::Click => ("click", ""),
            Intent::Submit => ("submit", ""),
            Intent::Hover => ("hover", ""),
            Intent::Press(_) => ("press", ""),
            Intent::Fill(value) => ("fill", value),
            Intent::Select(value) => ("select", value),
            Intent::Field(value) => ("field", value),
        };
        let delete = "Delete".parse().expect("a known key");
        loop {
            let call = json!({"op": "prepare", "target": target, "intent": name, "value": value});
            let next = self.until(call, deadline).await?;
            let gesture = match (serde_json::from_value(next.clone()), intent) {
                (Ok(at), Intent::Hover) => Some(Gesture::Move(at)),
                (Ok(at), _) => Some(Gesture::Click(at)),
                (_, Intent::Press(chord)) => Some(Gesture::Press(chord)),
                _ if next == "type" && value.is_empty() => Some(Gesture::Press(&delete)),
                _ => (next == "type").then_some(Gesture::Type(value)),
            };
            if self.send(gesture).await? {
                return Ok(());
            }
            if Instant::now() >= deadline {
                return Err(Miss::Late("the input did not reach it".into()));
            }
        }
    }

    /// Sends input, and returns whether it reached the element that was prepared.
    pub async fn send(&mut self, gesture: Option<Gesture<'_>>) -> Result<bool, Miss> {
        let sent = match &gesture {
            Some(gesture) => self.0.perform(gesture).await,
            None => Ok(()),
        };
        // Input that closes the page can report a failure, although it did arrive.
        match (sent, self.call(&json!({"op": "verdict"})).await) {
            (Err(Trouble::Lost(why)), _) | (_, Err(Trouble::Lost(why))) => Err(Miss::Lost(why)),
            (_, Ok(answer)) => Ok(answer["done"] != false),
            (_, Err(Trouble::Refused(_))) => Ok(true),
        }
    }

    /// A picture of the page at rest: fonts and images loaded, animations over, the caret hidden,
    /// `masks` covered, and two shots in a row the same.
    pub async fn steady_picture(
        &mut self,
        full_page: bool,
        masks: &[String],
        limit: Timeout,
    ) -> Result<Picture, Miss> {
        let (deadline, mut previous, mut shots) = (Instant::now() + limit.0, None, 0);
        let (png, rest) = loop {
            let rest = self.until(json!({"op": "steady", "masks": masks}), deadline).await?;
            let (rest, is_late) =
                (Rest::deserialize(rest).unwrap_or_default(), Instant::now() > deadline);
            // Some requests never end, so at the deadline the picture is taken in spite of them.
            if self.0.observed().awaited().is_some() && !is_late {
                previous = None;
                continue;
            }
            let png = self.0.screenshot(rest.size.filter(|_| full_page)).await?;
            if previous.as_ref() == Some(&png) && (is_late || self.0.observed().awaited().is_none())
            {
                break (png, rest);
            }
            (previous, shots) = (Some(png), shots + 1);
            if shots > 3 && is_late {
                return Err(Miss::Late("the page keeps changing; mask what moves".into()));
            }
        };
        self.send(None).await?;
        let doubts = [
            self.0.observed().awaited().map(|url| format!("{url} had not answered within {limit}")),
            rest.status
                .filter(|status| *status >= 400)
                .map(|status| format!("the page is a {status}")),
            rest.pane
                .filter(|_| full_page)
                .map(|pane| format!("{pane} scrolls, and only its visible part is pictured")),
        ];
        Ok(Picture { png, doubts: doubts.into_iter().flatten().collect() })
    }

    /// Whether the page's thread is free to answer.
    pub async fn responds(&mut self) -> bool {
        !matches!(self.0.eval("Promise.resolve('1')").await, Err(Trouble::Lost(_)))
    }
}
