//! Test debt: files whose tests were bypassed or could not be mended get more checks for a while.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::rules::{Rule, Timing};
use super::shared_file::{SharedFile, merge, object};
use crate::error::Result;
use crate::project::json::{pointer_to, text_of, texts_of};
use crate::text::Timestamp;

pub const PATH: &str = "docs/test-debt.json";

pub struct Debt {
    file: SharedFile,
    /// A rule for each hotspot that has not expired.
    pub live: HashMap<String, Rule>,
}

fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(Timestamp::now().0).date()
}

/// `None` if the hotspot has no valid date.
fn is_live(hotspot: &Value, debt: &Value) -> Option<bool> {
    let last: Date = hotspot["lastFailure"].as_str()?.get(..10)?.parse().ok()?;
    Some(
        (today().duration_since(last).as_hours() / 24) as f64
            <= debt["decayDays"].as_f64().unwrap_or(30.0),
    )
}

impl Debt {
    pub fn load(root: &Path) -> Result<Self> {
        let file = SharedFile::open(root.join(PATH), json!({"hotspots": {}}))?;
        let (document, mut live) = (&file.document, HashMap::new());
        let hotspots = document.value["hotspots"]
            .as_object()
            .ok_or_else(|| document.error_at("/hotspots", "must be an object"))?;
        for (path, hotspot) in hotspots {
            let counted = hotspot["failureCount"].as_u64().is_some_and(|count| count > 0);
            let Some(is_live) = is_live(hotspot, &document.value).filter(|_| counted) else {
                let pointer = pointer_to("/hotspots", path);
                return Err(document.error_at(
                    &pointer,
                    "needs a `failureCount` of 1 or more, and a `lastFailure` as YYYY-MM-DD",
                ));
            };
            let (critics, reason) =
                (texts_of(&hotspot["addedCritics"]), text_of(&hotspot["reason"]));
            let e2e = (hotspot["forceE2E"] == true).then_some(Timing::Immediate);
            live.extend(is_live.then(|| {
                (
                    path.clone(),
                    Rule { pattern: "hotspot".into(), critics, e2e, reason, ..Rule::default() },
                )
            }));
        }
        Ok(Self { file, live })
    }

    /// Records debt of one `kind` against `files`, once for each `fingerprint`.
    pub fn record(
        &self,
        files: &BTreeSet<String>,
        kind: &str,
        why: &str,
        fingerprint: &str,
        has_e2e: bool,
    ) -> Result<()> {
        self.file.update(|debt| {
            let (before, date) = (debt.clone(), today().to_string());
            let hotspots = object(debt, "hotspots");
            hotspots.as_object_mut().into_iter().for_each(|all| all.retain(|_, hotspot| is_live(hotspot, &before) != Some(false)));
            for path in files {
                let hotspot = object(hotspots, path);
                let is_known = |failure: &Value| failure["fingerprint"] == fingerprint && failure["type"] == kind;
                if !hotspot["failures"].as_array().is_some_and(|failures| failures.iter().any(is_known)) {
                    hotspot["failureCount"] = (hotspot["failureCount"].as_u64().unwrap_or(0) + 1).into();
                    (hotspot["lastFailure"], hotspot["reason"]) = (date.as_str().into(), why.into());
                    hotspot["forceE2E"] = (has_e2e || hotspot["forceE2E"] == true).into();
                    merge(hotspot, "failures", [json!({"date": date, "type": kind, "message": why, "fingerprint": fingerprint})]);
                }
            }
            if *debt != before {
                debt["lastUpdated"] = json!(Timestamp::now());
            }
        })
    }
}
