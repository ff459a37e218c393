//! What a browser test is, once it has been read and found valid.

use serde::Serialize;
use url::Url;

use super::driver::Chord;
use crate::model::{AssertionKind, Test};
use crate::text::Timeout;

pub struct Case {
    pub test: Test,
    /// The file that it is in, for messages.
    pub file: String,
    pub tags: Vec<String>,
    pub skip: bool,
    /// Set-up steps, then the test's own.
    pub steps: Vec<Step>,
    pub teardown: Vec<Step>,
    /// The origins that stand for the app under test, which a base URL replaces.
    pub home: Vec<url::Origin>,
}

pub struct Step {
    pub action: Action,
    pub assertions: Vec<Assertion>,
    pub about: About,
}

/// What steps and assertions have in common.
pub struct About {
    /// Such as `steps[1].assertions[0]`.
    pub place: String,
    pub description: Option<String>,
    pub timeout: Option<Timeout>,
}

pub enum Action {
    Navigate(String),
    Click(Target),
    Hover(Target),
    Fill(Target, String),
    Select(Target, String),
    /// With no target, the key goes to the element that has the focus.
    Press(Option<Target>, Chord),
    Submit(Target, Vec<(String, String)>),
    Checkpoint {
        name: String,
        full_page: bool,
    },
}

/// How the page's script finds elements.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    Css(String),
    Xpath(String),
    /// A field of the form that `form` is, or is in. `value` picks among radio buttons.
    Field {
        form: Box<Target>,
        key: String,
        value: String,
    },
    /// The element itself, or its submit button if it is a form that has one.
    Submitter(Box<Target>),
}

impl Target {
    pub fn text(&self) -> &str {
        match self {
            Self::Css(text) | Self::Xpath(text) | Self::Field { key: text, .. } => text,
            Self::Submitter(form) => form.text(),
        }
    }
}

pub struct Assertion {
    pub kind: AssertionKind,
    pub claim: Claim,
    pub expected: String,
    pub about: About,
}

#[derive(Clone, Serialize)]
#[serde(tag = "is", rename_all = "camelCase")]
pub enum Claim {
    Visibility {
        target: Target,
        visible: bool,
    },
    Text {
        target: Target,
        text: String,
    },
    Count {
        target: Target,
        count: u32,
    },
    Attribute {
        target: Target,
        name: String,
        value: String,
    },
    /// The page is at this address; a query or a fragment counts only if it has one.
    Address {
        url: String,
    },
    AddressPart {
        text: String,
    },
}

impl Claim {
    pub fn selector(&self) -> &str {
        match self {
            Self::Visibility { target, .. }
            | Self::Text { target, .. }
            | Self::Count { target, .. }
            | Self::Attribute { target, .. } => target.text(),
            Self::Address { .. } | Self::AddressPart { .. } => "window.location",
        }
    }
}

impl Case {
    /// The address that `text` stands for when the app is at `base`.
    pub fn address(&self, text: &str, base: Option<&Url>) -> Result<Url, url::ParseError> {
        match (Url::parse(text), base) {
            (Ok(url), Some(base)) if self.home.contains(&url.origin()) => {
                let mut moved = base.clone();
                moved.set_path(url.path());
                moved.set_query(url.query());
                moved.set_fragment(url.fragment());
                Ok(moved)
            }
            (Err(url::ParseError::RelativeUrlWithoutBase), Some(base)) => base.join(text),
            (parsed, _) => parsed,
        }
    }

    pub fn navigations(&self) -> impl Iterator<Item = (&Step, &str)> {
        self.steps.iter().chain(&self.teardown).filter_map(|step| match &step.action {
            Action::Navigate(url) => Some((step, &**url)),
            _ => None,
        })
    }
}
