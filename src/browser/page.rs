//! Waits on a page. Nothing sleeps for a fixed time: each wait ends when its condition holds.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::driver::{Browser, Chord, Gesture, Trouble};
use super::suite::{Claim, Target};
use crate::text::Timeout;

/// How long the page polls by itself before it reports back.
const PATIENCE: Duration = Duration::from_millis(300);
/// How long a checkpoint waits for requests in flight, some of which may never end.
const NETWORK_PATIENCE: Duration = Duration::from_secs(2);

/// Without its comments and indents, since it is sent with every call.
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

pub struct Page<'a>(pub &'a mut Browser);

impl Page<'_> {
    async fn call(&mut self, call: &Value) -> Result<Value, Trouble> {
        self.0.eval(&format!("({})({call})", *SCRIPT)).await
    }

    /// Repeats a call until it is done. A refusal is the page navigating, and is waited out.
    async fn until(&mut self, mut call: Value, deadline: Instant) -> Result<Value, Miss> {
        let mut state = None;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            call["patience"] = json!(left.min(PATIENCE).as_millis());
            call["last"] = left.is_zero().into();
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
        // Input that makes the page go away can fail, and leave nobody to ask. It did arrive.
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
    ) -> Result<Vec<u8>, Miss> {
        let (start, mut previous) = (Instant::now(), None);
        for shots in 1.. {
            let size = self.until(json!({"op": "steady", "masks": masks}), start + limit.0).await?;
            let size = serde_json::from_value(size).ok().filter(|_| full_page);
            let picture = Some(self.0.screenshot(size).await?);
            let is_loading =
                self.0.observed().is_loading() && start.elapsed() < NETWORK_PATIENCE.min(limit.0);
            if picture == previous && !is_loading {
                break;
            }
            if shots > 3 && start.elapsed() > limit.0 {
                return Err(Miss::Late("the page keeps changing; mask what moves".into()));
            }
            previous = picture;
        }
        self.send(None).await?;
        Ok(previous.unwrap_or_default())
    }

    /// Whether the page's thread is free to answer.
    pub async fn responds(&mut self) -> bool {
        !matches!(self.0.eval("Promise.resolve('1')").await, Err(Trouble::Lost(_)))
    }
}
