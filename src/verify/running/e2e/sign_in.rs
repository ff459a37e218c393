//! The account that tests sign in with.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::files::json::texts_of;
use crate::text::{self, Timestamp};
use crate::verify::shared::{Profile, Queue, SharedFile};

/// Fails with a checklist, and stores it, while a variable for the real login is unset.
pub fn require_sign_in(profile: &Profile, state: &SharedFile) -> Result<()> {
    let is_unset = |name: &str| std::env::var_os(name).is_none_or(|value| value.is_empty());
    let Some(sign_in) = &profile.sign_in else { return Ok(()) };
    let missing: Vec<_> = sign_in.variables.iter().filter(|name| is_unset(name)).collect();
    let stored = state.at("/pendingTests/e2e/authSetupDebt");
    if missing.is_empty() && stored.is_null() {
        return Ok(());
    }
    let is_owed = |entry: &&Value| texts_of(&entry["missingEnv"]).iter().any(|name| is_unset(name));
    let mut owed: Vec<_> =
        stored.as_array().into_iter().flatten().filter(is_owed).cloned().collect();
    if !missing.is_empty() && owed.iter().all(|entry| entry["missingEnv"] != json!(missing)) {
        owed.push(json!({
            "missingEnv": missing,
            "accounts": [sign_in.account],
            "resetCommand": sign_in.reset,
            "recordedAt": Timestamp::now(),
        }));
    }
    Queue::E2e.update(state, |queue| queue["authSetupDebt"] = owed.into())?;
    if missing.is_empty() {
        return Ok(());
    }
    let reset =
        sign_in.reset.as_deref().unwrap_or("no command is set in authentication.resetCommand");
    Err(Error::blocked("end-to-end tests cannot sign in").hint(format!(
        "[ ] Set {}\n[ ] Prepare {}\n[ ] Reset the fixtures: {reset}",
        text::list(&missing, 10),
        sign_in.account
    )))
}
