//! Waits on a page. Nothing sleeps for a fixed time: each wait ends when its condition holds.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::driver::{Browser, Chord, Gesture, Trouble};
use super::script::{self, Op};
use super::suite::{Claim, Target};
use crate::config::Brand;
use crate::text::Timeout;

/// How long the page polls by itself before it reports back.
const PATIENCE: Duration = Duration::from_millis(300);

/// How long a new page is awaited when there is an older pop-up to go back to.
const NEW_PAGE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(2);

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
    Select(&'a [String]),
    DoubleClick,
    Check(bool),
    Scroll(&'a str),
    Upload(&'a [PathBuf]),
    /// Fill, select or tick, as suits the field.
    Field(&'a str),
    Press(&'a Chord),
}

/// One call of the page's script.
pub struct Call<'a> {
    op: Op,
    target: Option<&'a Target>,
    fields: Value,
}

impl<'a> Call<'a> {
    pub fn new(op: Op, target: Option<&'a Target>, mut fields: Value) -> Self {
        (fields["op"], fields["target"]) = (json!(op), json!(target));
        Self { op, target, fields }
    }
}

pub struct Page<'a> {
    pub browser: &'a mut Browser,
    /// The way to the frame that calls are for, outermost first. It is followed anew each time,
    /// since a frame may have been replaced.
    pub frames: Vec<Target>,
}

impl<'a> Page<'a> {
    pub fn new(browser: &'a mut Browser) -> Self {
        Self { browser, frames: Vec::new() }
    }

    /// Makes a call where the browser is, in the page or in a frame.
    async fn call_here(&mut self, call: &Call<'_>) -> Result<Value, Trouble> {
        let mut fields = call.fields.clone();
        if let Some((role, name)) = call.target.and_then(Target::role) {
            self.browser.find_by_role(role, name).await?;
            if self.browser.brand() != Brand::Chromium {
                // What the driver has found is soon out of date, so the page must not wait on it.
                fields["patience"] = 0.into();
            }
        }
        fields["status"] = self.browser.observed().status.into();
        self.browser.call(&script::function(call.op), &fields).await
    }

    async fn call(&mut self, call: &Call<'_>) -> Result<Value, Trouble> {
        self.browser.leave_frames().await?;
        let mut fields = call.fields.clone();
        for frame in self.frames.clone() {
            let terms = json!({
                "stays": fields["stays"],
                "leavesBlank": fields["leavesBlank"],
                "needsScripts": self.browser.brand() == Brand::Webkit,
            });
            let found = self.call_here(&Call::new(Op::Frame, Some(&frame), terms)).await?;
            let is_hidden = found["done"]["isHidden"] == true;
            if found["done"].is_null() {
                return Ok(found);
            } else if is_hidden && fields["claim"]["is"] == "visibility" {
                // Nothing in a hidden frame can be seen, whatever the frame itself believes.
                let holds = fields["claim"]["visible"] == fields["not"];
                return Ok(if holds {
                    json!({"done": true})
                } else {
                    json!({"wait": "(its frame is hidden)"})
                });
            } else if is_hidden && call.op != Op::Assert {
                return Ok(json!({"wait": "its frame is hidden"}));
            }
            self.browser.enter_frame().await?;
            fields["leavesBlank"] = found["done"]["hasSource"].clone();
        }
        self.call_here(&Call { fields, ..*call }).await
    }

    /// Repeats a call until it is done. A navigating page refuses calls, so those are retried.
    pub async fn until(&mut self, mut call: Call<'_>, deadline: Instant) -> Result<Value, Miss> {
        let (mut state, mut quiet_rounds) = (None, 0);
        loop {
            self.browser.observed().waits_because.clone_from(&state);
            let left = deadline.saturating_duration_since(Instant::now());
            call.fields["patience"] = json!(left.min(PATIENCE).as_millis());
            // A download or a 204 starts like a navigation, but the page stays.
            quiet_rounds =
                if self.browser.observed().awaits_document() { 0 } else { quiet_rounds + 1 };
            let is_over = left.is_zero() || (quiet_rounds > 2 && self.browser.reports_navigation());
            call.fields["stays"] = (quiet_rounds > 0 && is_over).into();
            match self.call(&call).await {
                Ok(mut answer) => match (answer["fail"].as_str(), answer["wait"].as_str()) {
                    (Some(why), _) => return Err(Miss::Never(why.into())),
                    (_, Some(why)) => state = Some(why.to_owned()),
                    _ if answer["done"].is_null() => {}
                    _ => {
                        self.browser.observed().waits_because = None;
                        return Ok(answer["done"].take());
                    }
                },
                Err(Trouble::Lost(why)) => return Err(Miss::Lost(why)),
                Err(Trouble::Refused(why)) => state = state.or(Some(why)),
            }
            if left.is_zero() {
                return Err(Miss::Late(state.unwrap_or_default()));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub async fn open(&mut self, url: &str, limit: Timeout) -> Result<(), Miss> {
        let deadline = Instant::now() + limit.0;
        self.frames.clear();
        self.browser.leave_frames().await?;
        self.browser.goto(url).await?;
        self.until(Call::new(Op::Load, None, json!({})), deadline).await.map(drop)
    }

    /// Waits for a pop-up or a new tab, and turns to it.
    pub async fn turn_to_newest(&mut self, limit: Timeout) -> Result<(), Miss> {
        let start = Instant::now();
        while !self.browser.turn_to_newest(start.elapsed() > NEW_PAGE.min(limit.0)).await? {
            if start.elapsed() > limit.0 + PATIENCE {
                return Err(Miss::Late("no other page has opened".into()));
            }
            tokio::time::sleep(PAUSE * 10).await;
        }
        self.until(
            Call::new(Op::Load, None, json!({"leavesBlank": true})),
            Instant::now() + limit.0,
        )
        .await
        .map(drop)
    }

    pub async fn assert(
        &mut self,
        claim: &Claim,
        is_negated: bool,
        limit: Timeout,
    ) -> Result<(), Miss> {
        let deadline = Instant::now() + limit.0;
        if !matches!(claim, Claim::NoPageErrors | Claim::Download { .. }) {
            let call =
                Call::new(Op::Assert, claim.target(), json!({"claim": claim, "not": is_negated}));
            return self.until(call, deadline).await.map(drop);
        }
        loop {
            // The browser's events arrive while an answer is awaited.
            self.until(Call::new(Op::Load, None, json!({})), deadline).await?;
            let observed = self.browser.observed();
            let (holds, actual) = match claim {
                Claim::Download { name } => {
                    (observed.download.as_ref() == Some(name), observed.download.clone())
                }
                _ => (observed.uncaught.is_empty(), observed.uncaught.first().cloned()),
            };
            // An exception cannot be taken back.
            let is_final = matches!(claim, Claim::NoPageErrors) && !holds;
            if holds != is_negated {
                // A later assertion needs a download of its own.
                observed.download.take_if(|_| holds && matches!(claim, Claim::Download { .. }));
                return Ok(());
            } else if is_final || Instant::now() >= deadline {
                return Err(Miss::Late(actual.unwrap_or_else(|| "(none)".into())));
            }
            tokio::time::sleep(PAUSE * 10).await;
        }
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
            Intent::Click | Intent::DoubleClick => ("click", ""),
            Intent::Submit => ("submit", ""),
            Intent::Hover => ("hover", ""),
            Intent::Press(_) => ("press", ""),
            Intent::Fill(value) => ("fill", value),
            Intent::Select(_) => ("select", ""),
            Intent::Field(value) => ("field", value),
            Intent::Check(wanted) => ("check", if wanted { "true" } else { "false" }),
            Intent::Scroll(value) => ("scroll", value),
            Intent::Upload(_) => ("upload", ""),
        };
        let values = match intent {
            Intent::Select(values) => json!(values),
            Intent::Upload(files) => files.iter().map(|file| file.to_string_lossy()).collect(),
            _ => json!([value]),
        };
        let (delete, inserts) =
            ("Delete".parse().expect("a known key"), self.browser.brand() != Brand::Chromium);
        loop {
            let fields =
                json!({"intent": name, "value": value, "values": values, "inserts": inserts});
            let next = self.until(Call::new(Op::Prepare, Some(target), fields), deadline).await?;
            let gesture = match (self.point(&next, deadline).await?, intent) {
                (Some(at), Intent::Hover) => Some(Gesture::Move(at)),
                (Some(at), Intent::DoubleClick) => Some(Gesture::DoubleClick(at)),
                (Some(at), _) => Some(Gesture::Click(at)),
                (_, Intent::Upload(files)) => self.browser.upload(files).await.map(|()| None)?,
                (_, Intent::Press(chord)) => Some(Gesture::Press(chord)),
                _ if next == "type" && value.is_empty() => Some(Gesture::Press(&delete)),
                _ => (next == "type").then_some(Gesture::Type(value)),
            };
            if self.send(gesture).await? {
                let Intent::Check(checked) = intent else { return Ok(()) };
                return self
                    .assert(&Claim::Checked { target: target.clone(), checked }, false, limit)
                    .await;
            }
            if Instant::now() >= deadline {
                return Err(Miss::Late("the input did not reach it".into()));
            }
        }
    }

    /// The point that `prepared` names, if it is one, as the browser's input counts it.
    async fn point(
        &mut self,
        prepared: &Value,
        deadline: Instant,
    ) -> Result<Option<[f64; 2]>, Miss> {
        let Ok(in_frame) = serde_json::from_value(prepared.clone()) else { return Ok(None) };
        let mut in_page: [f64; 2] = in_frame;
        for (depth, frame) in self.frames.iter().enumerate().rev() {
            let mut parent = Page { browser: self.browser, frames: self.frames[..depth].into() };
            let call = Call::new(Op::Frame, Some(frame), json!({"at": in_page}));
            in_page = serde_json::from_value(parent.until(call, deadline).await?)
                .map_err(|_| Miss::Never("its frame is hidden".into()))?;
        }
        if self.browser.brand() == Brand::Firefox && !self.frames.is_empty() {
            // Firefox sends input to the frame that we are in, so any call takes us back there.
            self.until(Call::new(Op::Enter, None, json!({})), deadline).await?;
            return Ok(Some(in_frame));
        }
        Ok(Some(in_page))
    }

    /// Sends input, and returns whether it reached the element that was prepared.
    pub async fn send(&mut self, gesture: Option<Gesture<'_>>) -> Result<bool, Miss> {
        let sent = match &gesture {
            Some(gesture) => self.browser.perform(gesture).await,
            None => Ok(()),
        };
        // Input that closes the page can report a failure, although it did arrive.
        match (sent, self.call(&Call::new(Op::Verdict, None, json!({}))).await) {
            (Err(Trouble::Lost(why)), _) | (_, Err(Trouble::Lost(why))) => Err(Miss::Lost(why)),
            (_, Ok(answer)) => Ok(answer["done"] != false),
            (_, Err(Trouble::Refused(_))) => Ok(true),
        }
    }

    /// Whether the page's thread is free to answer.
    pub async fn responds(&mut self) -> bool {
        let _ = self.browser.leave_frames().await;
        !matches!(self.browser.call("async () => '1'", &Value::Null).await, Err(Trouble::Lost(_)))
    }
}
