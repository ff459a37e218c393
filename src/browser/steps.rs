//! Carries out a case's steps on a page, and says which one failed and how.

use url::Url;

use super::Settings;
use super::driver::Gesture;
use super::page::{Intent, Miss, Page};
use super::picture::Picture;
use super::suite::{About, Action, Assertion, Case, Claim, Step, Target};
use crate::model::{AssertionDetails, Reason};
use crate::text::{self, Timeout};

pub struct Failure {
    pub reason: Reason,
    pub message: String,
    /// The step, such as `steps[1]`.
    pub place: String,
    pub assertion: Option<Box<AssertionDetails>>,
}

pub struct Steps<'a> {
    pub case: &'a Case,
    pub base: Option<&'a Url>,
    pub settings: &'a Settings,
    /// The step under way, which is what a timeout interrupts.
    pub place: String,
    /// Each checkpoint's name and picture.
    pub checkpoints: Vec<(String, Picture)>,
}

impl Steps<'_> {
    pub fn failure(&self, reason: Reason, message: String) -> Failure {
        Failure {
            reason,
            message: text::safe(&message),
            place: self.place.clone(),
            assertion: None,
        }
    }

    pub async fn open_base(&mut self, page: &mut Page<'_>) -> Result<(), Failure> {
        let Some(base) = self.base else { return Ok(()) };
        self.place = "the base URL".into();
        let limit = self.settings.timeout;
        page.open(base.as_str(), limit)
            .await
            .map_err(|miss| self.explain(&format!("open {base}"), miss, limit))
    }

    pub async fn run(&mut self, page: &mut Page<'_>, step: &Step) -> Result<(), Failure> {
        let mut limit = self.enter(page, &step.about);
        let mut acts = Vec::new();
        match &step.action {
            Action::Navigate(url) => {
                limit = step.about.timeout.unwrap_or(self.settings.timeout);
                let url = self.address(url);
                page.open(&url, limit)
                    .await
                    .map_err(|miss| self.explain(&format!("open {url}"), miss, limit))?;
            }
            Action::Checkpoint { name, full_page, element } => {
                let picture = page
                    .steady_picture(*full_page, element.as_ref(), &self.settings.masks, limit)
                    .await;
                let picture = picture.map_err(|miss| {
                    self.explain(&format!("take the checkpoint `{name}`"), miss, limit)
                })?;
                self.checkpoints.push((name.clone(), picture));
            }
            Action::Press(None, chord) => {
                page.send(Some(Gesture::Press(chord)))
                    .await
                    .map_err(|miss| self.explain("press a key", miss, limit))?;
            }
            Action::Press(Some(target), chord) => {
                acts.push(("press a key on", target.clone(), Intent::Press(chord)))
            }
            Action::Click(target) => acts.push(("click", target.clone(), Intent::Click)),
            Action::DoubleClick(target) => {
                acts.push(("double-click", target.clone(), Intent::DoubleClick))
            }
            Action::Check(target, wanted) => acts.push((
                if *wanted { "check" } else { "uncheck" },
                target.clone(),
                Intent::Check(*wanted),
            )),
            Action::Scroll(target, value) => {
                acts.push(("scroll", target.clone(), Intent::Scroll(value)))
            }
            Action::Upload(target, files) => {
                acts.push(("upload to", target.clone(), Intent::Upload(files)))
            }
            Action::Dialog { dismisses } => {
                page.browser.observed().dismisses_next_dialog = *dismisses
            }
            Action::SwitchPage { to_newest } => {
                let turned = if *to_newest {
                    page.turn_to_newest(limit).await
                } else {
                    page.browser.turn_to_first().await.map_err(Miss::from)
                };
                turned.map_err(|miss| self.explain("switch the page", miss, limit))?;
            }
            Action::Hover(target) => acts.push(("hover over", target.clone(), Intent::Hover)),
            Action::Fill(target, value) => acts.push(("fill", target.clone(), Intent::Fill(value))),
            Action::Select(target, value) => {
                acts.push(("select in", target.clone(), Intent::Select(value)))
            }
            Action::Submit(target, fields) => {
                for (key, value) in fields {
                    let field = Target::Field {
                        form: target.clone().into(),
                        key: key.clone(),
                        value: value.clone(),
                    };
                    acts.push(("fill the field", field, Intent::Field(value)));
                }
                acts.push(("submit", Target::Submitter(target.clone().into()), Intent::Submit));
            }
        }
        for (verb, target, intent) in acts {
            let acted = page.act(&target, intent, limit).await;
            acted.map_err(|miss| {
                self.explain(&format!("{verb} `{}`", target.text()), miss, limit)
            })?;
        }
        for assertion in &step.assertions {
            self.assert(page, assertion).await?;
        }
        Ok(())
    }

    async fn assert(&mut self, page: &mut Page<'_>, assertion: &Assertion) -> Result<(), Failure> {
        let limit = self.enter(page, &assertion.about);
        let (claim, expected) = match &assertion.claim {
            Claim::Address { url } => {
                (Claim::Address { url: self.address(url) }, self.address(url))
            }
            claim => (claim.clone(), assertion.expected.clone()),
        };
        let (kind, selector) = (assertion.kind, claim.selector());
        match page.assert(&claim, assertion.is_negated, limit).await {
            Ok(()) => Ok(()),
            Err(Miss::Late(actual)) => Err(Failure {
                assertion: Some(Box::new(AssertionDetails {
                    expected: text::safe(&if assertion.is_negated {
                        format!("not {expected}")
                    } else {
                        expected
                    }),
                    actual: text::safe(&actual),
                    selector: text::safe(&selector),
                    assertion_type: kind,
                })),
                ..self.failure(
                    Reason::CheckFailed,
                    format!("{kind} of `{selector}` was not as expected within {limit}"),
                )
            }),
            Err(miss) => Err(self.explain(&format!("check {kind} of `{selector}`"), miss, limit)),
        }
    }

    fn enter(&mut self, page: &mut Page<'_>, about: &About) -> Timeout {
        page.frames.clone_from(&about.frames);
        let description =
            about.description.iter().map(|words| format!(" ({})", text::one_line(words, 100)));
        self.place = text::safe(&(about.place.clone() + &description.collect::<String>()));
        about.timeout.unwrap_or(self.settings.step_timeout)
    }

    fn address(&self, text: &str) -> String {
        self.case.address(text, self.base).map_or_else(|_| text.to_owned(), String::from)
    }

    pub fn explain(&self, what: &str, miss: Miss, limit: Timeout) -> Failure {
        match miss {
            Miss::Late(why) => {
                self.failure(Reason::CheckFailed, format!("could not {what} within {limit}: {why}"))
            }
            Miss::Never(why) => {
                self.failure(Reason::CheckFailed, format!("could not {what}: {why}"))
            }
            Miss::Lost(why) => self.failure(Reason::WorkerCrash, why),
        }
    }
}
