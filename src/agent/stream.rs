//! Reads three things from a provider's event stream: the final message, a fatal error, and usage.
//!
//! Only structured fields count. Text that merely mentions an error has no effect.

use serde_json::Value;

use super::Builtin;
use crate::model::Usage;
use crate::process::Lines;

/// Longer events carry a tool's output, which we do not need.
const LONGEST_EVENT: usize = 4 * 1024 * 1024;

#[derive(Debug, Default, PartialEq)]
pub struct Content {
    /// Stdout was this provider's event stream.
    pub is_stream: bool,
    pub message: String,
    pub error: Option<String>,
    pub usage: Option<Usage>,
}

pub struct Reader {
    provider: Option<Builtin>,
    lines: Lines,
    content: Content,
}

impl Reader {
    pub fn of(provider: Option<Builtin>) -> Self {
        Self { provider, lines: Lines::up_to(LONGEST_EVENT), content: Content::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if let Some(provider) = self.provider {
            self.lines.push(bytes, |line| self.content.line(provider, line));
        }
    }

    pub fn finish(mut self) -> Content {
        if let Some(provider) = self.provider {
            self.lines.finish(|line| self.content.line(provider, line));
        }
        self.content
    }
}

impl Content {
    fn line(&mut self, provider: Builtin, line: &[u8]) {
        let Some(event) = line.starts_with(b"{").then(|| crate::text::lenient_json(line)).flatten()
        else {
            return;
        };
        let Some(kind) = event["type"].as_str() else { return };
        self.is_stream = true;
        match provider {
            Builtin::Claude | Builtin::Cursor => self.claude(kind, &event),
            Builtin::Codex => self.codex(kind, &event),
            Builtin::Gemini => self.gemini(kind, &event),
            Builtin::Copilot => self.copilot(kind, &event),
            Builtin::Opencode => self.opencode(kind, &event),
        }
    }

    fn claude(&mut self, kind: &str, event: &Value) {
        if kind != "result" {
            return;
        }
        self.message = text(&event["result"]);
        // An API failure has the subtype "success", so only `is_error` tells.
        self.error = (event["is_error"] == true)
            .then(|| first_of(&[&event["result"], &event["errors"][0], &event["subtype"]]));
        let cost_usd = event["total_cost_usd"].as_f64();
        self.usage = tokens(&event["usage"]).map(|usage| Usage { cost_usd, ..usage });
    }

    fn codex(&mut self, kind: &str, event: &Value) {
        // Its `error` events are warnings; only a failed turn is fatal.
        match kind {
            "item.completed" if event["item"]["type"] == "agent_message" => {
                self.message = text(&event["item"]["text"]);
            }
            "turn.completed" => self.usage = Usage::sum(self.usage, tokens(&event["usage"])),
            "turn.failed" => self.error = Some(first_of(&[&event["error"]["message"]])),
            _ => {}
        }
    }

    fn gemini(&mut self, kind: &str, event: &Value) {
        match kind {
            "message" if event["role"] == "assistant" => self.append(&event["content"]),
            "tool_use" => self.message.clear(),
            "result" => {
                self.usage = tokens(&event["stats"]);
                self.error =
                    (event["status"] == "error").then(|| first_of(&[&event["error"]["message"]]));
            }
            _ => {}
        }
    }

    fn copilot(&mut self, kind: &str, event: &Value) {
        match kind {
            "assistant.message" => self.message = text(&event["data"]["content"]),
            "session.error" => self.error = Some(first_of(&[&event["data"]["message"]])),
            _ => {}
        }
    }

    fn opencode(&mut self, kind: &str, event: &Value) {
        let (part, error) = (&event["part"], &event["error"]);
        match kind {
            "step_start" => self.message.clear(),
            "text" => self.append(&part["text"]),
            "step_finish" => {
                let cost_usd = part["cost"].as_f64();
                let step = tokens(&part["tokens"]).map(|usage| Usage { cost_usd, ..usage });
                self.usage = Usage::sum(self.usage, step);
            }
            "error" => self.error = Some(first_of(&[&error["data"]["message"], &error["name"]])),
            _ => {}
        }
    }

    fn append(&mut self, piece: &Value) {
        self.message.push_str(piece.as_str().unwrap_or_default());
        if self.message.len() > 2 * LONGEST_EVENT {
            // The answer comes last.
            self.message.drain(..self.message.ceil_char_boundary(LONGEST_EVENT));
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn first_of(values: &[&Value]) -> String {
    let said = values.iter().filter_map(|value| value.as_str()).find(|text| !text.is_empty());
    said.unwrap_or("it reported a fatal error").to_owned()
}

/// Token counts under any of the names that the providers use. Cached input counts as input.
pub fn tokens(usage: &Value) -> Option<Usage> {
    let sum = |pointers: &[&str]| {
        pointers.iter().filter_map(|at| usage.pointer(at)?.as_u64()).reduce(u64::saturating_add)
    };
    let first = |pointers: &[&str]| pointers.iter().find_map(|at| usage.pointer(at)?.as_u64());
    let cached_apart =
        ["/cache_creation_input_tokens", "/cache_read_input_tokens", "/cache/read", "/cache/write"];
    let input = first(&["/input_tokens", "/inputTokens", "/input"])?;
    Some(Usage {
        input_tokens: input.saturating_add(sum(&cached_apart).unwrap_or(0)),
        output_tokens: first(&["/output_tokens", "/outputTokens", "/output"])?,
        cost_usd: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(provider: Builtin, recording: &str) -> Content {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agent-stub");
        let file = format!("transcripts/{}/{recording}.jsonl", provider.name());
        let mut reader = Reader::of(Some(provider));
        std::fs::read(root.join(file)).unwrap().chunks(97).for_each(|chunk| reader.push(chunk));
        reader.finish()
    }

    #[test]
    fn recorded_streams_give_their_message_usage_and_errors() {
        for provider in Builtin::ALL.into_iter().filter(|provider| *provider != Builtin::Cursor) {
            let content = read(provider, "pass");
            assert_eq!(
                (&*content.message, content.error),
                ("All tests passed.", None),
                "{provider:?}"
            );
            let tokens = content.usage.map(|usage| (usage.input_tokens, usage.output_tokens));
            assert_eq!(tokens, (provider != Builtin::Copilot).then_some((200, 20)), "{provider:?}");

            let error = read(provider, "auth-error").error.unwrap();
            assert!(error.contains("401") || error.contains("Unauthorized"), "{error}");
        }
    }

    #[test]
    fn half_an_emoji_does_not_hide_the_message() {
        let mut reader = Reader::of(Some(Builtin::Claude));
        reader.push(br#"{"type":"result","is_error":false,"result":"cut \ud83d here"}"#);
        assert_eq!(reader.finish().message, "cut \u{fffd} here");
    }
}
