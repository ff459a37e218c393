//! Finds the scripts that an agent gives in fenced blocks, where they need no escaping.

use crate::text::pattern;

/// A fenced block of shell code.
pub struct Script {
    pub start: usize,
    /// What follows the language on its first line.
    pub label: String,
    pub code: String,
}

pub fn scripts(message: &str) -> Vec<Script> {
    let (mut found, mut open, mut start) = (Vec::new(), None::<(&str, &str, Script)>, 0);
    for line in message.split_inclusive('\n') {
        let fence = pattern!(r"^( *)(`{3,}|~{3,}) *(\w*)(.*?)\s*$")
            .captures(line)
            .map(|found| found.extract().1);
        match (&mut open, fence) {
            (Some((_, ticks, _)), Some([_, closing, "", ""])) if closing.starts_with(*ticks) => {
                found.extend(open.take().map(|(.., script)| script));
            }
            (Some((indent, _, script)), _) => {
                script.code += line.strip_prefix(*indent).unwrap_or(line)
            }
            (None, Some([indent, ticks, "sh" | "bash" | "shell", label])) => {
                open = Some((
                    indent,
                    ticks,
                    Script { start, label: label.trim().into(), code: String::new() },
                ));
            }
            (None, _) => {}
        }
        start += line.len();
    }
    found
}
