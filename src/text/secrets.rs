//! Masks the values of environment variables that are named like secrets.

use std::borrow::Cow;
use std::sync::LazyLock;

pub const MASK: &str = "[masked]";
const SHORTEST: usize = 8;

static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut values = Vec::new();
    for (name, value) in std::env::vars_os() {
        let value = value.to_string_lossy().into_owned();
        if is_secret_name(&name.to_string_lossy()) && value.chars().count() >= SHORTEST {
            // Agents' event streams carry the value with JSON's escapes.
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            values.push(quoted[1..quoted.len() - 1].to_owned());
            values.push(value);
        }
    }
    // Longest first, so that a secret inside another does not leave the rest of it showing.
    values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    values.dedup();
    values
});

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.contains("PASSWORD") || ["_KEY", "_TOKEN", "_SECRET"].iter().any(|end| name.ends_with(end))
}

pub fn occur_in(text: &str) -> bool {
    SECRETS.iter().any(|secret| text.contains(secret))
}

pub fn mask(text: &str) -> Cow<'_, str> {
    if !occur_in(text) {
        return text.into();
    }
    SECRETS.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK)).into()
}

/// Drops the start of a secret that a cut left at the end of `bytes`.
pub fn before_cut(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len() - longest_part(|secret, n| bytes.ends_with(&secret[..n]))]
}

/// Drops the end of a secret that a cut left at the start of `bytes`.
pub fn after_cut(bytes: &[u8]) -> &[u8] {
    &bytes[longest_part(|secret, n| bytes.starts_with(&secret[secret.len() - n..]))..]
}

fn longest_part(fits: impl Fn(&[u8], usize) -> bool) -> usize {
    let part = |secret: &String| (1..=secret.len()).rev().find(|n| fits(secret.as_bytes(), *n));
    SECRETS.iter().filter_map(part).max().unwrap_or(0)
}
