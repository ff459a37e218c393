//! A value of a suite that knows its place, so that every error can name it.

use std::fmt::Display;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::files::Document;
use crate::files::json::{self, text_of};
use crate::text;

pub struct Node<'a> {
    pub document: &'a Document,
    pointer: String,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn top(document: &'a Document) -> Self {
        Self { document, pointer: String::new(), value: &document.value }
    }

    /// The way to it from `outer`, such as `steps[1]`.
    pub fn place_in(&self, outer: &Self) -> String {
        json::dotted(&self.pointer[outer.pointer.len()..])
    }

    pub fn list(&self, key: &str) -> Vec<Self> {
        let items = self.value[key].as_array().into_iter().flatten().enumerate();
        items
            .map(|(at, value)| Self {
                document: self.document,
                pointer: format!("{}/{key}/{at}", self.pointer),
                value,
            })
            .collect()
    }

    pub fn error(&self, key: &str, problem: impl Display) -> Error {
        self.document.error_at(&format!("{}/{key}", self.pointer), problem)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        text_of(&self.value[key])
    }

    /// A value exactly as it is written, which may be empty.
    pub fn exact(&self, key: &str) -> Result<String> {
        exact(&self.value[key]).ok_or_else(|| self.error(key, "is missing"))
    }

    pub fn required(&self, key: &str) -> Result<String> {
        self.text(key).ok_or_else(|| self.error(key, "is missing or blank"))
    }

    pub fn one_of<T: Copy + Display>(&self, key: &str, known: &[T]) -> Result<T> {
        let (word, names) = (self.required(key)?, Vec::from_iter(known.iter().map(T::to_string)));
        let spelt = word.to_ascii_lowercase().replace(['_', ' '], "-");
        names.iter().position(|name| *name == spelt).map(|at| known[at]).ok_or_else(|| {
            let guess = text::closest(&word, names.iter().map(String::as_str));
            let guess = guess.map(|name| format!("Did you mean `{name}`? ")).unwrap_or_default();
            let hint = format!("{guess}Choose from {}.", names.join(", "));
            self.error(key, format!("`{word}` is unknown")).hint(hint)
        })
    }

    /// Unknown keys are allowed, but an ignored `asertions` would make a test pass unchecked.
    pub fn refuse_misspelt(&self, known: &[&'static str]) -> Result<()> {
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
}

pub fn exact(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(value) => Some(value.to_string()),
        other => text_of(other),
    }
}
