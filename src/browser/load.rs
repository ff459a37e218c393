//! Reads suites. Whatever could be skipped or misread at run time is refused here.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::site::is_loopback;
use super::suite::{About, Action, Assertion, Case, Claim, Step, Target};
use crate::engine::{Test, TestId, TestIndex};
use crate::error::{Error, Result};
use crate::project::json::{Document, text_of, texts_of};
use crate::project::read;
use crate::text::{self, Timeout, pattern};

const SCHEMA: &str = include_str!("../../schemas/suite.schema.json");
const ACTIONS: [&str; 8] =
    ["navigation", "click", "form-submit", "fill", "press", "select", "hover", "checkpoint"];
const ASSERTIONS: [&str; 5] =
    ["visibility", "text-content", "url-match", "element-count", "attribute-value"];
const CASE_KEYS: [&str; 5] = ["setupSteps", "teardownSteps", "tags", "skip", "serial"];
const STEP_KEYS: [&str; 2] = ["assertions", "inputData"];

/// The cases of some suites, in order, and a hash of their content.
#[derive(Default)]
pub struct Suites {
    pub cases: Vec<Case>,
    pub hash: String,
    /// The file that each id was first seen in.
    ids: HashMap<TestId, String>,
}

/// Each path is a suite file, or a folder whose `*.json` files are.
pub fn load(paths: &[PathBuf]) -> Result<Suites> {
    let (mut suites, mut seen) = (Suites::default(), HashSet::new());
    for path in paths {
        let files = if path.is_dir() { read::files_in(path, "json")? } else { vec![path.clone()] };
        for file in files.iter().filter(|file| seen.insert(crate::project::resolve(file))) {
            let document = Document::optional(file).map_err(invalid_config)?;
            let document = document.ok_or_else(|| read::missing(file).coded("NO_TESTS_FOUND"))?;
            suites.add(&document).map_err(invalid_config)?;
        }
    }
    if suites.cases.iter().all(|case| case.skip) {
        let paths: Vec<_> = paths.iter().map(|path| text::path(path)).collect();
        return Err(Error::invalid(format!(
            "there is no test to run in {}",
            text::list(&paths, 5)
        ))
        .coded("NO_TESTS_FOUND"));
    }
    Ok(suites)
}

pub fn invalid_config(error: Error) -> Error {
    error.coded("INVALID_CONFIG")
}

impl Suites {
    pub fn add(&mut self, document: &Document) -> Result<()> {
        document.validate(SCHEMA)?;
        self.hash = text::hash(format!("{}{}", self.hash, document.value));
        let top = Node { document, pointer: String::new(), value: &document.value };
        let suites = if top.value.get("suites").is_some() { top.list("suites") } else { vec![top] };
        for suite in suites {
            let first = self.cases.len();
            for node in suite.list("testCases") {
                let case = read_case(&node, &suite, TestIndex(self.cases.len() + 1))?;
                if let Some(other) = self.ids.insert(case.test.id.clone(), document.name.clone()) {
                    let problem = format!("the id `{}` is used before, in {other}", case.test.id);
                    return Err(node.error("id", problem).hint("Give each test an id of its own."));
                }
                self.cases.push(case);
            }
            let home = home_origins(&self.cases[first..]);
            self.cases[first..].iter_mut().for_each(|case| case.home.clone_from(&home));
        }
        Ok(())
    }

    pub fn tests(&self) -> Vec<&Test> {
        self.cases.iter().map(|case| &case.test).collect()
    }
}

/// Generated suites hold the addresses that the app had when they were recorded: the one that the
/// suite opens first, or a local one that it expects to reach and never opens itself.
fn home_origins(cases: &[Case]) -> Vec<url::Origin> {
    let opened: Vec<_> =
        cases.iter().flat_map(Case::navigations).map(|(_, url)| Url::parse(url).ok()).collect();
    let assertions = cases
        .iter()
        .flat_map(|case| case.steps.iter().chain(&case.teardown))
        .flat_map(|step| &step.assertions);
    let expected = assertions.filter_map(|assertion| match &assertion.claim {
        Claim::Address { url } => Url::parse(url).ok().filter(is_loopback),
        _ => None,
    });
    let known: HashSet<_> = opened.iter().flatten().map(Url::origin).collect();
    let first = opened.first().cloned().flatten().map(|url| url.origin());
    let home: HashSet<_> = expected
        .map(|url| url.origin())
        .filter(|origin| !known.contains(origin))
        .chain(first)
        .collect();
    home.into_iter().collect()
}

/// A value, and where it is in its file.
struct Node<'a> {
    document: &'a Document,
    pointer: String,
    value: &'a Value,
}

impl Node<'_> {
    fn list(&self, key: &str) -> Vec<Self> {
        let items = self.value[key].as_array().into_iter().flatten().enumerate();
        items
            .map(|(at, value)| Self {
                document: self.document,
                pointer: format!("{}/{key}/{at}", self.pointer),
                value,
            })
            .collect()
    }

    fn error(&self, key: &str, problem: impl std::fmt::Display) -> Error {
        self.document.error_at(&format!("{}/{key}", self.pointer), problem)
    }

    fn text(&self, key: &str) -> Option<String> {
        text_of(&self.value[key])
    }

    /// A value exactly as it is written, which may be empty.
    fn exact(&self, key: &str) -> Result<String> {
        exact(&self.value[key]).ok_or_else(|| self.error(key, "is missing"))
    }

    fn required(&self, key: &str) -> Result<String> {
        self.text(key).ok_or_else(|| self.error(key, "is missing or blank"))
    }

    fn one_of(&self, key: &str, known: &[&'static str]) -> Result<&'static str> {
        let word = self.required(key)?;
        let spelt = word.to_ascii_lowercase().replace(['_', ' '], "-");
        known.iter().copied().find(|name| *name == spelt).ok_or_else(|| {
            let guess = text::closest(&word, known.iter().copied())
                .map(|name| format!("Did you mean `{name}`? "));
            self.error(key, format!("`{word}` is unknown")).hint(format!(
                "{}Choose from {}.",
                guess.unwrap_or_default(),
                known.join(", ")
            ))
        })
    }

    /// Unknown keys are allowed, but an ignored `asertions` would make a test pass unchecked.
    fn refuse_misspelt(&self, known: &[&'static str]) -> Result<()> {
        for key in self.value.as_object().into_iter().flat_map(|object| object.keys()) {
            let is_slip = |name: &&&str| {
                let distance = strsim::damerau_levenshtein(
                    &text::head(key, 40).to_lowercase(),
                    &name.to_lowercase(),
                );
                *name != key && distance <= name.len() / 4
            };
            if let Some(name) = known.iter().find(is_slip) {
                return Err(self
                    .error(key, "this key would be ignored")
                    .hint(format!("Did you mean `{name}`?")));
            }
        }
        Ok(())
    }

    fn target(&self) -> Result<Target> {
        let selector = self.required("selector")?;
        let strategy = self
            .text("selectorStrategy")
            .map(|_| self.one_of("selectorStrategy", &["id", "css", "aria", "xpath"]));
        // No CSS selector starts this way.
        let is_xpath = strategy.transpose()? == Some("xpath") || selector.starts_with(['/', '(']);
        Ok(if is_xpath { Target::Xpath(selector) } else { Target::Css(selector) })
    }

    fn about(&self, case: &Node<'_>) -> Result<About> {
        Ok(About {
            place: crate::project::json::dotted(&self.pointer[case.pointer.len()..]),
            description: self.text("description"),
            timeout: Option::<Timeout>::deserialize(&self.value["timeout"])
                .map_err(|why| self.error("timeout", why))?,
        })
    }
}

fn exact(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(value) => Some(value.to_string()),
        other => text_of(other),
    }
}

fn read_case(node: &Node<'_>, suite: &Node<'_>, index: TestIndex) -> Result<Case> {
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
            index,
            description: Some(text::safe(node.text("name").as_ref().unwrap_or(&id))),
            id: TestId(text::safe(&id)),
            suite: Some(text::slug(&group.unwrap_or_default())),
            requirements: Vec::new(),
            serial: node.value["serial"] == true,
            identity: None,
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
    let action = match node.one_of("action", &ACTIONS)? {
        "form-submit" => Action::Submit(node.target()?, fields),
        _ if !fields.is_empty() => {
            return Err(node.error("inputData", "only form-submit fills in these"));
        }
        "navigation" => Action::Navigate(node.required("selector")?),
        "click" => Action::Click(node.target()?),
        "hover" => Action::Hover(node.target()?),
        "fill" => Action::Fill(node.target()?, node.exact("value")?),
        "select" => Action::Select(node.target()?, node.exact("value")?),
        "press" => {
            let chord = node.exact("value")?.parse().map_err(|why| node.error("value", why))?;
            Action::Press(node.text("selector").map(|_| node.target()).transpose()?, chord)
        }
        _ => Action::Checkpoint {
            name: text::safe(&node.required("name")?),
            full_page: node.value["fullPage"] != false,
        },
    };
    let assertions = node.list("assertions");
    let assertions = assertions.iter().map(|assertion| read_assertion(assertion, case));
    Ok(Step { action, assertions: assertions.collect::<Result<_>>()?, about: node.about(case)? })
}

fn read_assertion(node: &Node<'_>, case: &Node<'_>) -> Result<Assertion> {
    let (kind, expected) = (node.one_of("type", &ASSERTIONS)?, node.exact("expected")?);
    let refuse = |what: &str| node.error("expected", format!("`{expected}` is not {what}"));
    let claim = match kind {
        "visibility" => {
            let visible =
                expected.trim().to_lowercase().parse().map_err(|_| refuse("true or false"))?;
            Claim::Visibility { target: node.target()?, visible }
        }
        "text-content" => Claim::Text { target: node.target()?, text: text::collapse(&expected) },
        "element-count" => {
            let count = expected.trim().parse().map_err(|_| refuse("a whole number"))?;
            Claim::Count { target: node.target()?, count }
        }
        "attribute-value" => {
            let described = || {
                Some(
                    pattern!(r#"(?i)attribute "([^"]+)""#).captures(&node.text("description")?)?[1]
                        .to_owned(),
                )
            };
            let name = node.text("attribute").or_else(described).unwrap_or_else(|| "value".into());
            Claim::Attribute { target: node.target()?, name, value: expected.clone() }
        }
        _ => match node.required("expected")? {
            url if url.starts_with('/') || url.contains("://") => Claim::Address { url },
            text => Claim::AddressPart { text },
        },
    };
    Ok(Assertion { kind, claim, expected, about: node.about(case)? })
}

/// Refuses cases that have nowhere to go without a base URL.
pub fn require_addresses(cases: &[&Case], has_base: bool) -> Result<()> {
    let stand_in = has_base.then(|| Url::parse("http://localhost/").expect("a valid URL"));
    let hint = "Pass --base-url or --serve, or set either under [browser] in .agents/nvst.toml.";
    for case in cases {
        let refuse = |place: &str, problem: &str| {
            invalid_config(Error::invalid(format!(
                "{}: test `{}`, {place}: {problem}",
                case.file, case.test.id
            )))
        };
        if !has_base && !matches!(case.steps[0].action, Action::Navigate(_)) {
            return Err(
                refuse(&case.steps[0].about.place, "no page has been opened yet").hint(hint)
            );
        }
        for (step, url) in case.navigations() {
            match case.address(url, stand_in.as_ref()) {
                Ok(url) if matches!(url.scheme(), "http" | "https" | "file" | "data" | "about") => {
                }
                Err(url::ParseError::RelativeUrlWithoutBase) => {
                    return Err(
                        refuse(&step.about.place, &format!("`{url}` needs a base URL")).hint(hint)
                    );
                }
                _ => {
                    return Err(refuse(&step.about.place, &format!("`{url}` is not a page's URL"))
                        .hint("Start it with http:// or /."));
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_step_or_assertion_is_silently_dropped(
            action in "navigation|click|fill|press|checkpoint|CLICK|[a-z]{0,6}",
            kind in "visibility|element-count|url-match|text-content|[a-z]{0,6}",
            text in r"true|3|Enter|\PC{0,8}",
        ) {
            let assertion = json!({"type": kind, "selector": text, "expected": text});
            let step = json!({"action": action, "selector": text, "value": text, "name": text, "assertions": [assertion]});
            let suite = json!({"name": text, "testCases": [{"id": "a", "steps": [step]}]});
            let mut suites = Suites::default();
            match suites.add(&Document::parse("s.json".as_ref(), suite.to_string()).unwrap()) {
                Ok(()) => prop_assert_eq!(suites.cases[0].steps[0].assertions.len(), 1),
                Err(error) => prop_assert!(error.message.starts_with("s.json:1:")),
            }
        }
    }
}
