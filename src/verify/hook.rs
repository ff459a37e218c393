//! The Stop hook of coding agents: exit 2, with the failure on stderr, sends the agent back.

use std::io::{IsTerminal, Read};

use serde_json::{Value, json};

use crate::console;
use crate::error::{Exit, Result};
use crate::files::{read, write};
use crate::project::{Project, Store};

const TRIES: u64 = 3;
/// To an agent, this code means "do not stop yet".
const SEND_BACK: Exit = Exit::Usage;

pub async fn answer(project: &Project, verify: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let mut input = String::new();
    if !std::io::stdin().is_terminal() {
        let _ = std::io::stdin().take(1 << 20).read_to_string(&mut input);
    }
    let input: Value = serde_json::from_str(&input).unwrap_or_default();
    let path = Store::of(project).path().join("hook.json");
    let last: Value =
        read::lossy(&path).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let goes_on = last["session"] == input["session_id"] && input["stop_hook_active"] != false;
    let tries = if goes_on { last["tries"].as_u64().unwrap_or(0) } else { 0 };

    let exit = verify.await.unwrap_or_else(|error| {
        console::report(&error);
        error.exit
    });
    write::discard(&path);
    match exit {
        Exit::Failed if tries < TRIES => {
            Store::of(project).create()?;
            write::json(
                &path,
                write::Durability::Cached,
                &json!({"session": input["session_id"], "tries": tries + 1}),
            )?;
            console::say("Mend this before you finish. Do not weaken or skip a check.");
            // With nothing on stdout and "No such file" on stderr, Claude Code takes the hook
            // itself for missing, and lets the agent stop.
            console::print("nvst verify failed");
            Ok(SEND_BACK)
        }
        Exit::Failed => {
            let warning = format!("nvst verify still fails after {TRIES} tries.");
            console::print(json!({"systemMessage": warning + " The change is NOT verified."}));
            Ok(Exit::Passed)
        }
        // Faults of the set-up are the user's to see, and would send the agent round in circles.
        Exit::Usage => Ok(Exit::Blocked),
        other => Ok(other),
    }
}
