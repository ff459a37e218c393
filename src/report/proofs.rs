//! The wording of proofs, which the terminal and the reports share.

use crate::model::{Proof, ProofStatus, Results, Trial, TrialOutcome};
use crate::text;

/// "12 passed: 9 proven, 1 partial, 2 unproven", if any test has a proof.
pub fn counts(results: &Results) -> Option<String> {
    let mut counts =
        [("proven", 0), ("proven as text", 0), ("partial", 0), ("weak", 0), ("unproven", 0)];
    let passed = results.results.values().filter(|test| test.status.is_pass());
    for label in passed.filter_map(|test| Some(test.proof.as_ref()?.label())) {
        counts.iter_mut().for_each(|(name, count)| *count += usize::from(*name == label));
    }
    let parts: Vec<_> = counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| format!("{count} {name}"))
        .collect();
    (!parts.is_empty()).then(|| format!("{} passed: {}", results.summary.passed, parts.join(", ")))
}

/// "missed in src/cart.js: A coupon applies twice".
pub fn heading(trial: &Trial) -> String {
    let breaks = trial.breaks.as_ref().map(|breaks| format!(": {breaks}")).unwrap_or_default();
    format!("{} in {}{breaks}", trial.outcome, trial.file)
}

/// All that a reader should know beyond the status, as plain lines. Empty for a clean proof.
pub fn details(proof: &Proof) -> String {
    let mut lines = Vec::new();
    for trial in proof.mutations.iter().filter(|trial| trial.outcome != TrialOutcome::Caught) {
        lines.push(heading(trial));
        lines.extend(
            (trial.outcome == TrialOutcome::Missed).then(|| text::indent(&trial.diff, "  ")),
        );
        lines.extend(trial.why.iter().map(|why| format!("  ({why})")));
    }
    if proof.status == ProofStatus::Unproven && lines.is_empty() {
        lines.extend(proof.reason.iter().map(|reason| format!("unproven: {reason}")));
    }
    for Trial { file, why, .. } in &proof.withdrawn {
        lines.push(format!("withdrawn in {file}: {}", why.as_deref().unwrap_or_default()));
    }
    lines.join("\n")
}
