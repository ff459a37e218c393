//! `.agents/state.json`, which other tools own as much as we do.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::files::json::text_of;
use crate::files::{Document, read};
use crate::model::Iteration;
use crate::text::Timestamp;

const SCHEMA: &str = include_str!("../../schemas/state.schema.json");
const PLAN_STATUS: &str = "/phases/prototype/test_plan/status";

/// The values of `test_execution.status` that we write.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Execution {
    Pending,
    InProgress,
    Completed,
    Failed,
}

pub struct State {
    pub iteration: Iteration,
    document: Document,
}

impl State {
    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::optional(path)?.ok_or_else(|| {
            read::missing(path)
                .hint("Run `nvst init` to make one, or name a plan with `--plan FILE`.")
        })?;
        document.validate(SCHEMA)?;
        let iteration = text_of(&document.value["current_iteration"]).unwrap_or_default().parse();
        let iteration = iteration.map_err(|why| document.error_at("/current_iteration", why))?;
        Ok(Self { iteration, document })
    }

    pub fn require_approved_plan(&self) -> Result<()> {
        let problem = match self.document.value.pointer(PLAN_STATUS).and_then(text_of) {
            Some(status) if status.eq_ignore_ascii_case("created") => return Ok(()),
            Some(status) => format!("is \"{status}\", but must be \"created\""),
            None => "is missing, but must be \"created\"".to_owned(),
        };
        Err(self.document.error_at(PLAN_STATUS, problem).hint(
            "Run `nvst approve test-plan` to approve the Markdown plan, or set the status by hand \
             if the JSON plan is ready.",
        ))
    }

    /// Keeps `test_execution` true, in a state that has it.
    pub fn record_execution(&self, status: Execution, results_name: &str) -> Result<()> {
        if !self.has_execution() {
            return Ok(());
        }
        self.save(
            "nvst:execute-test-plan",
            vec![
                (&["phases", "prototype", "test_execution", "status"], serde_json::json!(status)),
                (&["phases", "prototype", "test_execution", "file"], results_name.into()),
            ],
        )
    }

    /// A plan that `is_new` has not been run, whatever became of the one before it.
    pub fn record_approval(
        &self,
        markdown_name: &str,
        json_name: &str,
        is_new: bool,
    ) -> Result<()> {
        let mut edits: Vec<(&[&str], Value)> = vec![
            // The toolkit knows the iteration only as six digits.
            (&["current_iteration"], self.iteration.to_string().into()),
            (&["phases", "prototype", "test_plan", "status"], "created".into()),
            (&["phases", "prototype", "test_plan", "file"], markdown_name.into()),
            (&["phases", "prototype", "tp_generation", "status"], "created".into()),
            (&["phases", "prototype", "tp_generation", "file"], json_name.into()),
        ];
        if is_new && self.has_execution() {
            let status = &["phases", "prototype", "test_execution", "status"];
            edits.push((status, serde_json::json!(Execution::Pending)));
        }
        self.save("nvst:approve-test-plan", edits)
    }

    fn has_execution(&self) -> bool {
        self.document.value["phases"]["prototype"]["test_execution"].is_object()
    }

    fn save(&self, author: &str, mut edits: Vec<(&[&str], Value)>) -> Result<()> {
        edits.push((&["last_updated"], Timestamp::now().to_string().into()));
        edits.push((&["updated_by"], author.into()));
        self.document.save_with(&edits)
    }
}
