//! From JSON to a case. Whatever could be skipped or misread at run time is refused here.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::node::{Node, exact};
use super::suite::{About, Action, Assertion, Case, Claim, Step, Target};
use crate::error::Result;
use crate::files::json::texts_of;
use crate::model::{AssertionKind, Test, TestId, TestIndex};
use crate::text::{self, Timeout, pattern};

const CASE_KEYS: [&str; 5] = ["setupSteps", "teardownSteps", "tags", "skip", "serial"];
const STEP_KEYS: [&str; 2] = ["assertions", "inputData"];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verb {
    Navigation,
    Click,
    FormSubmit,
    Fill,
    Press,
    Select,
    Hover,
    Checkpoint,
}

crate::text::display_as_json!(Verb);

impl Verb {
    const ALL: [Self; 8] = [
        Self::Navigation,
        Self::Click,
        Self::FormSubmit,
        Self::Fill,
        Self::Press,
        Self::Select,
        Self::Hover,
        Self::Checkpoint,
    ];
}

pub fn read_case(node: &Node<'_>, suite: &Node<'_>, index: TestIndex) -> Result<Case> {
    node.refuse_misspelt(&CASE_KEYS)?;
    if node.value.get("assertions").is_some() {
        return Err(node
            .error("assertions", "these would be ignored")
            .hint("Move them into a step."));
    }
    let steps = |keys: &[&str]| -> Result<Vec<Step>> {
        keys.iter().flat_map(|key| node.list(key)).map(|step| read_step(&step, node)).collect()
    };
    let (id, group) = (node.required("id")?, node.text("suite").or_else(|| suite.text("name")));
    let case = Case {
        test: Test {
            description: Some(text::safe(node.text("name").as_ref().unwrap_or(&id))),
            suite: Some(text::slug(&group.unwrap_or_default())),
            serial: node.value["serial"] == true,
            ..Test::new(index, TestId(text::safe(&id)))
        },
        file: node.document.name.clone(),
        tags: texts_of(&node.value["tags"]),
        skip: node.value["skip"] == true,
        steps: steps(&["setupSteps", "steps"])?,
        teardown: steps(&["teardownSteps"])?,
        home: Vec::new(),
    };
    let mut names = HashSet::new();
    for step in case.steps.iter().chain(&case.teardown) {
        if let Action::Checkpoint { name, .. } = &step.action
            && !names.insert(name)
        {
            return Err(node
                .error("steps", format!("two checkpoints are called `{name}`"))
                .hint("Rename one."));
        }
    }
    Ok(case)
}

fn read_step(node: &Node<'_>, case: &Node<'_>) -> Result<Step> {
    node.refuse_misspelt(&STEP_KEYS)?;
    let fields = node.value["inputData"].as_object().into_iter().flatten();
    let fields: Vec<_> =
        fields.filter_map(|(key, value)| Some((key.clone(), exact(value)?))).collect();
    let action = match node.one_of("action", &Verb::ALL)? {
        Verb::FormSubmit => Action::Submit(read_target(node)?, fields),
        _ if !fields.is_empty() => {
            return Err(node.error("inputData", "only form-submit fills in these"));
        }
        Verb::Navigation => Action::Navigate(node.required("selector")?),
        Verb::Click => Action::Click(read_target(node)?),
        Verb::Hover => Action::Hover(read_target(node)?),
        Verb::Fill => Action::Fill(read_target(node)?, node.exact("value")?),
        Verb::Select => Action::Select(read_target(node)?, node.exact("value")?),
        Verb::Press => {
            let chord = node.exact("value")?.parse().map_err(|why| node.error("value", why))?;
            Action::Press(node.text("selector").map(|_| read_target(node)).transpose()?, chord)
        }
        Verb::Checkpoint => Action::Checkpoint {
            name: text::safe(&node.required("name")?),
            full_page: node.value["fullPage"] != false,
        },
    };
    let assertions = node.list("assertions");
    let assertions = assertions.iter().map(|assertion| read_assertion(assertion, case));
    Ok(Step {
        action,
        assertions: assertions.collect::<Result<_>>()?,
        about: read_about(node, case)?,
    })
}

fn read_assertion(node: &Node<'_>, case: &Node<'_>) -> Result<Assertion> {
    let (kind, expected) = (node.one_of("type", &AssertionKind::ALL)?, node.exact("expected")?);
    let refuse = |what: &str| node.error("expected", format!("`{expected}` is not {what}"));
    let claim = match kind {
        AssertionKind::Visibility => {
            let visible =
                expected.trim().to_lowercase().parse().map_err(|_| refuse("true or false"))?;
            Claim::Visibility { target: read_target(node)?, visible }
        }
        AssertionKind::TextContent => {
            Claim::Text { target: read_target(node)?, text: text::collapse(&expected) }
        }
        AssertionKind::ElementCount => {
            let count = expected.trim().parse().map_err(|_| refuse("a whole number"))?;
            Claim::Count { target: read_target(node)?, count }
        }
        AssertionKind::AttributeValue => {
            let description = node.text("description").unwrap_or_default();
            let described = pattern!(r#"(?i)attribute "([^"]+)""#).captures(&description);
            let usual = described.map_or("value".into(), |found| found[1].to_owned());
            let name = node.text("attribute").unwrap_or(usual);
            Claim::Attribute { target: read_target(node)?, name, value: expected.clone() }
        }
        AssertionKind::UrlMatch => match node.required("expected")? {
            url if url.starts_with('/') || url.contains("://") => Claim::Address { url },
            text => Claim::AddressPart { text },
        },
    };
    Ok(Assertion { kind, claim, expected, about: read_about(node, case)? })
}

fn read_target(node: &Node<'_>) -> Result<Target> {
    const STRATEGY: &str = "selectorStrategy";
    let selector = node.required("selector")?;
    let strategy =
        node.text(STRATEGY).map(|_| node.one_of(STRATEGY, &["id", "css", "aria", "xpath"]));
    // No CSS selector starts this way.
    let is_xpath = strategy.transpose()? == Some("xpath") || selector.starts_with(['/', '(']);
    Ok(if is_xpath { Target::Xpath(selector) } else { Target::Css(selector) })
}

fn read_about(node: &Node<'_>, case: &Node<'_>) -> Result<About> {
    let timeout = Option::<Timeout>::deserialize(&node.value["timeout"]);
    Ok(About {
        place: node.place_in(case),
        description: node.text("description"),
        timeout: timeout.map_err(|why| node.error("timeout", why))?,
    })
}
