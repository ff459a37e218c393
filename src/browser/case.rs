//! One attempt at one case: a fresh context, the steps, the evidence, and always the teardown.

use std::path::Path;
use std::time::Duration;

use tokio::time::timeout;
use url::Url;

use super::Settings;
use super::driver::{Browser, Observed, Trouble};
use super::page::{Page, Picture};
use super::steps::{Failure, Steps};
use super::suite::Case;
use crate::error::{Error, Result};
use crate::files::write;
use crate::model::{Artifacts, Attempt, Evidence, PageError, PageErrorCode, Reason, Status};
use crate::project::Project;
use crate::text;

/// The time limit for asking a page whether it is alive.
const PULSE: Duration = Duration::from_secs(3);
/// The time limit for opening, photographing or closing a page.
const CHORE: Duration = Duration::from_secs(30);

/// A worker's browser. It is started on first use, and again after it has been lost.
#[derive(Default)]
pub struct Seat(Option<Browser>);

pub struct Player<'a> {
    pub settings: &'a Settings,
    pub base: Option<&'a Url>,
}

#[derive(Default)]
pub struct Played {
    pub failure: Option<(Reason, PageError)>,
    pub screenshot: Option<Vec<u8>>,
    pub console: Vec<String>,
    pub checkpoints: Vec<(String, Picture)>,
}

impl Seat {
    /// A browser with a fresh page. One that died between tests is replaced at no cost to the next.
    pub async fn fresh_page(&mut self, settings: &Settings) -> Result<Browser> {
        let mut why = "it did not answer".to_owned();
        for _ in 0..3 {
            let mut browser = match self.0.take() {
                Some(browser) => browser,
                None => Browser::launch(settings).await?,
            };
            match timeout(CHORE, browser.open(settings)).await {
                Ok(Ok(())) => return Ok(browser),
                Ok(Err(Trouble::Lost(said) | Trouble::Refused(said))) => why = said,
                Err(_) => {}
            }
        }
        Err(Error::blocked(format!("{} cannot open a page: {why}", settings.brand)))
    }

    /// Takes a browser back for the next attempt, if it is still sound.
    pub async fn give_back(&mut self, mut browser: Browser) {
        if matches!(timeout(CHORE, browser.close()).await, Ok(Ok(()))) {
            self.0 = Some(browser);
        }
    }
}

impl Player<'_> {
    pub async fn play(&self, seat: &mut Seat, case: &Case) -> Result<Played> {
        let (settings, base) = (self.settings, self.base);
        let mut steps =
            Steps { case, base, settings, place: String::new(), checkpoints: Vec::new() };
        let mut played = Played::default();
        let mut browser = seat.fresh_page(settings).await?;

        let run = async {
            let page = &mut Page(&mut browser);
            steps.open_base(page).await?;
            for step in &case.steps {
                steps.run(page, step).await?;
            }
            Ok(())
        };
        let outcome = timeout(settings.timeout.0, run).await;
        let mut is_sound = true;
        if let Err(failure) = outcome.unwrap_or_else(|_| Err(self.too_long(&steps))) {
            is_sound = played.fail(case, failure, &mut browser).await;
        }

        if !is_sound {
            // Teardown may have to undo something on the server, so it gets a new browser.
            drop(browser);
            if case.teardown.is_empty() {
                return Ok(played);
            }
            browser = seat.fresh_page(settings).await?;
            let _ = timeout(settings.timeout.0, steps.open_base(&mut Page(&mut browser))).await;
        }
        for step in &case.teardown {
            let outcome =
                timeout(settings.timeout.0, steps.run(&mut Page(&mut browser), step)).await;
            if let Err(failure) = outcome.unwrap_or_else(|_| Err(self.too_long(&steps)))
                && !played.fail(case, failure, &mut browser).await
            {
                return Ok(played);
            }
        }
        played.checkpoints = steps.checkpoints;
        seat.give_back(browser).await;
        Ok(played)
    }

    fn too_long(&self, steps: &Steps<'_>) -> Failure {
        steps.failure(Reason::Timeout, format!("the test ran past its {}", self.settings.timeout))
    }
}

impl Played {
    /// Records a failure with its evidence, unless an earlier one explains more. Returns whether
    /// the browser can be used further.
    async fn fail(&mut self, case: &Case, failure: Failure, browser: &mut Browser) -> bool {
        let is_sound = failure.reason != Reason::WorkerCrash
            && timeout(PULSE, Page(browser).responds()).await == Ok(true);
        if self.failure.is_some() {
            self.console.push(format!("[nvst] {} failed too: {}", failure.place, failure.message));
            return is_sound;
        }
        let shot =
            if is_sound { timeout(CHORE, browser.screenshot(None)).await.ok() } else { None };
        self.screenshot = shot.and_then(Result::ok);
        browser.observed().give_up_on_requests();
        let Observed { log, errors, failed_requests, .. } = browser.observed();
        self.console = std::mem::take(log);
        let code = match failure.reason {
            Reason::Timeout => Some(PageErrorCode::Timeout),
            Reason::WorkerCrash => Some(PageErrorCode::WorkerCrash),
            _ => None,
        };
        let error = PageError {
            code,
            message: failure.message,
            stack: text::safe(&format!(
                "at {} of `{}` in {}",
                failure.place, case.test.id, case.file
            )),
            console_errors: std::mem::take(errors),
            failed_network_requests: std::mem::take(failed_requests),
            assertion_details: failure.assertion.map(|details| *details),
        };
        self.failure = Some((failure.reason, error));
        is_sound && self.screenshot.is_some()
    }

    /// A line for each doubt about a checkpoint.
    fn doubts(&self) -> Option<String> {
        let lines = self.checkpoints.iter().flat_map(|(name, picture)| {
            picture
                .doubts
                .iter()
                .map(move |doubt| text::safe(&format!("checkpoint `{name}`: {doubt}")))
        });
        lines.reduce(|all, line| all + "\n" + &line)
    }

    /// The attempt's record, with a failure's evidence stored in `folder`. Evidence that cannot be
    /// stored is an error of its own, and never takes the place of the failure.
    pub fn record(&self, project: &Project, folder: &Path) -> (Attempt, Option<Error>) {
        let evidence = Some(Evidence::Check);
        let Some((reason, error)) = &self.failure else {
            let notes = self.doubts();
            return (
                Attempt { status: Status::Passed, evidence, notes, ..Attempt::default() },
                None,
            );
        };
        let mut unwritten = None;
        let mut keep = |name: &str, content: &[u8]| {
            let path = folder.join(name);
            write::bytes(&path, content).map_err(|error| unwritten = Some(error)).ok()?;
            Some(project.relative(&path))
        };
        let requests =
            error.failed_network_requests.iter().map(|request| format!("[request] {request}"));
        let log: String =
            self.console.iter().cloned().chain(requests).map(|line| line + "\n").collect();
        let artifacts = Artifacts {
            artifact_dir: project.relative(folder),
            screenshot_path: self
                .screenshot
                .as_ref()
                .and_then(|png| keep("failure-screenshot.png", png)),
            log_path: keep("console.log", log.as_bytes()),
        };
        let attempt = Attempt {
            evidence,
            log: artifacts.log_path.clone(),
            artifacts: Some(artifacts.into()),
            error: Some(error.clone().into()),
            ..Attempt::failed(*reason, &error.message)
        };
        (attempt, unwritten)
    }
}
