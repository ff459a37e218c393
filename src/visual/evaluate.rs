//! Gives one test its outcome from the pictures of both trees.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::approvals::Approvals;
use super::capture::Shots;
use super::{LONG, judge};
use crate::agent::{Access, Caller, Request};
use crate::engine::{Executor, Outcome, Turn};
use crate::error::{Error, Result};
use crate::files::write;
use crate::model::{Attempt, Checkpoint, Evaluation, Evidence, Judge, Reason, Status, TestIndex};
use crate::process::{Fault, Worker};
use crate::project::Project;
use crate::{image, text};

const MOST_EXCERPTS: usize = 6;

pub struct Evaluator<'a> {
    pub project: &'a Project,
    /// The judge, and the instructions that it is given.
    pub agent: Option<(&'a Caller<'a>, String)>,
    pub approvals: &'a Approvals,
    pub intents: &'a HashMap<TestIndex, String>,
    pub summary: &'a str,
    /// The pictures of the base, and of the working tree.
    pub shots: &'a [HashMap<TestIndex, Shots>; 2],
    /// Why the base has no pictures at all.
    pub base_error: Option<&'a Error>,
    pub folder: PathBuf,
}

impl Executor for Evaluator<'_> {
    type Slot = Worker;

    async fn attempt(&self, worker: &mut Worker, turn: &Turn<'_>) -> Result<Outcome, Fault> {
        let none = Shots::default();
        let [base, current] =
            self.shots.each_ref().map(|side| side.get(&turn.test.index).unwrap_or(&none));
        let base_error = self
            .base_error
            .map(|error| error.message.clone())
            .or_else(|| base.failure.as_ref()?.message.clone());
        let mut attempt = current.failure.clone().unwrap_or_default();
        attempt.notes = current.doubts.clone().or_else(|| base.doubts.clone());
        attempt.notes.iter().for_each(|doubts| turn.notice(doubts));
        attempt.baseline_available = Some(base_error.is_none());
        if current.failure.is_some() || base.pictures.len() + current.pictures.len() == 0 {
            attempt.message.get_or_insert_with(|| "the test took no checkpoint".into());
            return Ok(Attempt { status: Status::Errored, ..attempt }.into());
        }

        let find = |shots: &Shots, name: &str| {
            shots.pictures.iter().find(|(own, _)| own == name).map(|(_, path)| path.clone())
        };
        let gone = base.pictures.iter().filter(|(name, _)| find(current, name).is_none());
        for (name, _) in current.pictures.iter().chain(gone) {
            let pictures = [find(base, name), find(current, name)];
            let checkpoint = self.checkpoint(worker, turn, name, pictures, &mut attempt).await?;
            attempt.checkpoints.push(checkpoint);
        }
        let statuses = || attempt.checkpoints.iter().map(|checkpoint| checkpoint.status);
        let worst = [Status::Errored, Status::Failed, Status::NeedsReview]
            .into_iter()
            .find(|status| statuses().any(|each| each == *status));
        let open = attempt.checkpoints.iter().filter(|checkpoint| !checkpoint.status.is_pass());
        let mut lines: Vec<_> = open
            .map(|checkpoint| format!("{}: {}", checkpoint.name, checkpoint.evaluation.reason))
            .collect();
        lines.extend(base_error.map(|why| text::safe(&format!("on the base: {why}"))));
        let by_agent =
            attempt.checkpoints.iter().any(|checkpoint| checkpoint.evaluation.by == Judge::Agent);
        attempt.status = worst.unwrap_or(Status::Passed);
        attempt.reason = (worst == Some(Status::Failed)).then_some(Reason::CheckFailed);
        attempt.message = worst.map(|_| lines.join("\n"));
        attempt.evidence =
            Some(if by_agent && worst.is_none() { Evidence::Agent } else { Evidence::Check });
        Ok(Attempt { retried_capture: current.was_retried, ..attempt }.into())
    }
}

impl Evaluator<'_> {
    async fn checkpoint(
        &self,
        worker: &mut Worker,
        turn: &Turn<'_>,
        name: &str,
        pictures: [Option<PathBuf>; 2],
        attempt: &mut Attempt,
    ) -> Result<Checkpoint, Fault> {
        let [baseline_image, current_image] =
            pictures.each_ref().map(|path| Some(self.project.relative(path.as_ref()?)));
        let hashes =
            pictures.each_ref().map(|path| Some(text::hash(std::fs::read(path.as_ref()?).ok()?)));
        let mut checkpoint = Checkpoint {
            name: name.into(),
            baseline_image,
            current_image,
            hashes,
            ..Checkpoint::default()
        };
        let mut excerpts = None;
        checkpoint.evaluation = match pictures {
            [Some(base), Some(current)] => {
                let folder =
                    self.folder.join(text::file_name(&turn.test.id.0)).join(text::file_name(name));
                match self.compare([base, current], &folder, &mut checkpoint).await {
                    Ok(found) => excerpts = found,
                    Err(error) => {
                        let evaluation = Evaluation::settled(false, &error.message, Judge::Pixels);
                        return Ok(Checkpoint {
                            status: Status::Errored,
                            evaluation,
                            ..checkpoint
                        });
                    }
                }
                let difference = checkpoint.diff_metrics.clone().unwrap_or_default().to_string();
                if excerpts.is_some() {
                    Evaluation::open(&difference)
                } else if checkpoint.hashes[0] != checkpoint.hashes[1] {
                    Evaluation::settled(true, "no difference above the threshold", Judge::Pixels)
                } else {
                    Evaluation::settled(true, &difference, Judge::Pixels)
                }
            }
            [Some(_), None] => {
                Evaluation::settled(false, "only the base has this checkpoint", Judge::Pixels)
            }
            [None, _] => Evaluation::open("the base has no picture of this checkpoint"),
        };
        if !checkpoint.evaluation.pass && self.approvals.cover(&turn.test.id, &checkpoint) {
            checkpoint.evaluation =
                Evaluation::settled(true, "this difference has been approved", Judge::Approval);
        } else if let Some((agent, (images, saw_all))) = self.agent.as_ref().zip(excerpts) {
            checkpoint.evaluation =
                self.ask(agent, worker, turn, &checkpoint, (&images, saw_all), attempt).await?;
        }
        Ok(Checkpoint { status: checkpoint.evaluation.status(), ..checkpoint })
    }

    /// Fills in the metrics and the pictures. Returns the excerpts' files if anything differs, and
    /// whether they show all of it.
    async fn compare(
        &self,
        [base, current]: [PathBuf; 2],
        folder: &Path,
        checkpoint: &mut Checkpoint,
    ) -> Result<Option<(Vec<PathBuf>, bool)>> {
        let options = image::Options {
            threshold: self.project.config.visual.threshold.0,
            include_aa: self.project.config.visual.include_aa,
            align: true,
        };
        let (diff, picture) = (folder.join("diff.png"), folder.join("diff.png"));
        let work = move || {
            let comparison = image::compare(&base, &current, options)?;
            let drawn = (comparison.difference.diff_pixels > 0)
                .then(|| comparison.draw(&picture, MOST_EXCERPTS))
                .transpose()?;
            Result::<_>::Ok((comparison.sizes(), comparison.difference, drawn))
        };
        let (sizes, difference, drawn) = crate::process::on_threads(work).await??;
        (checkpoint.sizes, checkpoint.diff_metrics) = (sizes, Some(difference));
        let Some((excerpts, saw_all)) = drawn else { return Ok(None) };
        checkpoint.diff_image = Some(self.project.relative(&diff));
        let mut files = Vec::new();
        for (at, excerpt) in excerpts.iter().enumerate() {
            let paths = ["base", "current", "difference"]
                .map(|side| folder.join(format!("part-{}-{side}.png", at + 1)));
            paths.iter().zip(excerpt).try_for_each(|(path, png)| write::bytes(path, png))?;
            checkpoint.excerpts.push(paths.each_ref().map(|path| self.project.relative(path)));
            files.extend(paths);
        }
        Ok(Some((files, saw_all)))
    }

    async fn ask(
        &self,
        (caller, skill): &(&Caller<'_>, String),
        worker: &mut Worker,
        turn: &Turn<'_>,
        checkpoint: &Checkpoint,
        (images, saw_all): (&[PathBuf], bool),
        attempt: &mut Attempt,
    ) -> Result<Evaluation, Fault> {
        let intent = self.intents.get(&turn.test.index).map_or("", String::as_str);
        let prompt = judge::prompt(
            skill,
            intent,
            self.summary,
            &checkpoint.name,
            &checkpoint.diff_metrics.clone().unwrap_or_default(),
        );
        let request = Request {
            environment: &turn.environment(),
            images,
            run: Some(turn.run),
            ..Request::new(&turn.test.id.0, &prompt, Access::Read, LONG)
        };
        let reply = caller.ask(worker, &request).await?.unless_changed()?;
        reply.record(attempt);
        Ok(match reply.said.message(LONG) {
            Ok(message) => {
                judge::evaluate(&message, &prompt, self.project.config.visual.auto_pass.0, saw_all)
            }
            Err((_, why)) => Evaluation::open(&why),
        })
    }
}
