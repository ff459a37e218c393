//! Which requirements a plan's tests cover, and which of the PRD's they leave out.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::Plan;
use crate::files::Document;
use crate::files::json::text_of;
use crate::model::Requirement;
use crate::{console, text};

#[derive(Default)]
struct List {
    requirements: Vec<Requirement>,
    positions: HashMap<String, usize>,
}

impl List {
    fn entry(&mut self, id: &str) -> &mut Requirement {
        let at = *self.positions.entry(id.to_uppercase()).or_insert(self.requirements.len());
        if at == self.requirements.len() {
            self.requirements.push(Requirement { id: text::safe(id), ..Requirement::default() });
        }
        &mut self.requirements[at]
    }

    fn declare(&mut self, item: &Value) {
        if let Some(id) = text_of(&item["id"]) {
            let title =
                ["title", "description", "text"].into_iter().find_map(|key| text_of(&item[key]));
            self.entry(&id).title = title.map(|title| text::one_line(&text::safe(&title), 200));
        }
    }
}

/// The story of an acceptance criterion such as `US-001-AC02`.
fn story_of(id: &str) -> Option<&str> {
    Some(&id[..text::pattern!(r"(?i)-AC-?[0-9]+$").find(id)?.start()])
}

/// In the PRD's order, then in the plan's.
pub fn list(plan: &Plan, prd: &Path) -> Vec<Requirement> {
    let prd = Document::optional(prd).unwrap_or_else(|error| {
        console::warn(format!("requirements with no test cannot be listed: {}", error.message));
        None
    });
    let prd = prd.map(|document| document.value).unwrap_or_default();
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut named = plan.cases.iter().flat_map(|case| &case.test.requirements);
    // Plans that the toolkit approved have lost these ids; there, each would look untested.
    let names_criteria = named.any(|id| story_of(id).is_some());

    let mut list = List::default();
    for story in items(&prd["userStories"]) {
        list.declare(&story);
        let criteria = items(&story["acceptanceCriteria"]);
        criteria.iter().filter(|_| names_criteria).for_each(|criterion| list.declare(criterion));
    }
    items(&prd["functionalRequirements"]).iter().for_each(|requirement| list.declare(requirement));

    let with_stories = |ids: &[String]| -> Vec<String> {
        ids.iter().flat_map(|id| story_of(id).into_iter().chain([&**id])).map(Into::into).collect()
    };
    for case in &plan.cases {
        for id in with_stories(&case.test.requirements) {
            let tests = &mut list.entry(&id).tests;
            tests.extend(Some(case.test.index).filter(|index| tests.last() != Some(index)));
        }
    }
    for id in plan.manual.iter().flat_map(|ids| with_stories(ids)) {
        list.entry(&id).manual = true;
    }
    list.requirements
}
