//! Finds the agent's answer in its final message.

use serde_json::{Map, Value};

use crate::files::json;
use crate::text::{self, pattern};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Claim {
    Passed,
    #[default]
    Failed,
    Blocked,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub claim: Claim,
    pub command: Option<String>,
    pub notes: Option<String>,
    /// These are as the agent wrote them, and may be malformed.
    pub mutations: Vec<Value>,
    pub withdrawn: Vec<Value>,
    /// Why the check tests something that no mutation of the project reaches.
    pub external: Option<String>,
}

/// The last JSON object with a valid `status`, whatever prose is around it.
pub fn read(message: &str, prompt: &str) -> Option<Answer> {
    let message = without_echo(message, prompt);
    let found = last_object(message, |object, source| {
        let answer = from_object(object)?;
        // An example copied from the prompt claims nothing, but a veto is always heard.
        (answer.claim == Claim::Failed || !prompt.contains(source)).then_some(answer)
    });
    match broken_veto(message, found.as_ref().map_or(0, |(_, end)| *end)) {
        Some(veto) if found.as_ref().is_none_or(|(answer, _)| answer.claim != Claim::Failed) => {
            let notes = Some(text::one_line(veto, 1000));
            Some(Answer { claim: Claim::Failed, notes, ..Answer::default() })
        }
        _ => found.map(|(answer, _)| answer),
    }
}

/// A veto with a slip in its JSON, such as a raw line break, must not count as no objection. It
/// follows the answer that ends at `end`, or has that answer inside it.
fn broken_veto(message: &str, end: usize) -> Option<&str> {
    let veto = pattern!(r#"(?i)[{,]\s*["']?status["']?\s*:\s*["']failed["']\s*[,}]"#);
    let is_open = |found: &regex::Match<'_>| {
        let since = &message[found.end()..end];
        found.as_str().ends_with(',') && since.matches('{').count() >= since.matches('}').count()
    };
    let around = || veto.find_iter(&message[..end]).last().filter(is_open);
    veto.find_at(message, end).or_else(around).map(|found| &message[found.start()..])
}

/// What follows the prompt in a message that repeats it.
pub fn without_echo<'a>(message: &'a str, prompt: &str) -> &'a str {
    match prompt.trim() {
        "" => message,
        prompt => message.rsplit(prompt).next().unwrap_or(message),
    }
}

/// The last JSON object in `message` that `accept` takes, and the offset of its end.
pub fn last_object<T>(
    message: &str,
    mut accept: impl FnMut(&Map<String, Value>, &str) -> Option<T>,
) -> Option<(T, usize)> {
    let (mut found, mut from) = (None, 0);
    while let Some(opening) = pattern!(r#"\{\s*""#).find_at(message, from) {
        let start = opening.start();
        let mut objects = serde_json::Deserializer::from_str(&message[start..]).into_iter();
        from = start + 1;
        if let Some(Ok(object)) = objects.next()
            && let Some(accepted) = accept(&object, &message[start..][..objects.byte_offset()])
        {
            from = start + objects.byte_offset();
            found = Some((accepted, from));
        }
    }
    found
}

fn from_object(object: &Map<String, Value>) -> Option<Answer> {
    let field = |name: &str| {
        let (_, value) = object.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
    };
    let claim = match &*field("status")?.to_ascii_lowercase() {
        "passed" => Claim::Passed,
        "failed" => Claim::Failed,
        "blocked" => Claim::Blocked,
        _ => return None,
    };
    let list = |name: &str| object.get(name).map(json::items_of).unwrap_or_default();
    Some(Answer {
        claim,
        command: field("command"),
        notes: field("notes"),
        mutations: list("mutations"),
        withdrawn: [list("withdrawn"), list("withdraw")].concat(),
        external: field("external"),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const PASS: &str = r#"{"status": "passed", "command": "sh t.sh"}"#;

    #[test]
    fn an_answer_that_stands_in_the_prompt_is_no_answer() {
        let prompt = format!("Answer like this: {PASS}");
        assert_eq!(read(&prompt, &prompt), None);
        assert_eq!(read(&format!("You wrote {PASS}"), &prompt), None);
        let prompt = r#"The check printed {"status": "failed"}."#;
        assert_eq!(read(prompt, prompt), None);
        assert_eq!(read(r#"{"status": "failed"}"#, prompt).unwrap().claim, Claim::Failed);
    }

    #[test]
    fn a_veto_in_broken_json_still_counts() {
        let mended = format!(r#"{{"status": "failed", "notes": "a "b" c"}} I was wrong: {PASS}"#);
        assert_eq!(read(&mended, "").unwrap().claim, Claim::Passed);
        for veto in [
            "{\"status\": \"failed\", \"notes\": \"a\nb\"}",
            "{'status': 'failed'}",
            r#"{status: "failed"}"#,
            r#"{"status": "failed", "notes": "it printed {"status": "passed"} wrongly"}"#,
        ] {
            assert_eq!(read(&format!("{PASS}\n{veto}"), "").unwrap().claim, Claim::Failed);
        }
    }

    #[test]
    fn an_object_inside_the_answer_is_not_the_answer() {
        let message = r#"{"status": "failed", "seen": {"status": "passed", "command": "true"}}"#;
        assert_eq!(read(message, "").unwrap().claim, Claim::Failed);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_message_panics_or_passes_without_the_word(
            message in r#"(\{|\}|"|:|,|\\|status|command|failed|\[|\PC){0,60}"#,
        ) {
            prop_assert!(read(&message, "").is_none_or(|answer| answer.claim != Claim::Passed));
        }

        #[test]
        fn the_answer_is_found_among_any_prose(
            before in r"[^'\x22]{0,80}", after in r"[^'\x22]{0,80}", command in r"x\PC{0,40}x",
        ) {
            let answer = serde_json::json!({"status": "passed", "command": command});
            let read = read(&format!("{before}{answer:#}{after}"), "").unwrap();
            prop_assert_eq!((read.claim, read.command), (Claim::Passed, Some(command)));
        }
    }
}
