//! `nvst merge`: joins the JSON reports of all shards of a run into one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{files, terminal};
use crate::config::Target;
use crate::error::{Error, Exit, Result};
use crate::files::{read, write};
use crate::history::{Trends, read_results};
use crate::model::{Commits, NotRunReason, Results, RunId, Shard, Summary};
use crate::text;

const WHOLE: Shard = Shard { index: 1, total: 1 };

pub fn merge(paths: &[PathBuf], targets: &[Target]) -> Result<Exit> {
    // Whatever goes wrong, an earlier green report must not pass for this one.
    let inputs: Vec<_> = paths.iter().map(|path| crate::files::resolve(path)).collect();
    targets
        .iter()
        .filter(|target| !inputs.contains(&target.path))
        .for_each(|target| write::discard(&target.path));
    let shards = read_shards(paths)?;
    files::probe(targets)?;
    let exit = exit_of(&shards);
    let merged = join(shards, exit);
    for target in targets {
        files::write(target, &merged, &Trends::new(), Path::new(""))?;
    }
    terminal::recount(&merged);
    Ok(exit)
}

/// Every shard of one plan exactly once, in order.
fn read_shards(paths: &[PathBuf]) -> Result<Vec<Results>> {
    let mut shards: BTreeMap<usize, (String, Results)> = BTreeMap::new();
    for path in paths {
        let (name, results) =
            (text::path(path), read_results(path)?.ok_or_else(|| read::missing(path))?);
        let shard = results.shard.unwrap_or(WHOLE);
        let refuse =
            |why: String| Err(Error::invalid(why).hint("Give each shard of one run once."));
        if let Some((other, first)) = shards.values().next() {
            if (first.kind, &first.plan_hash) != (results.kind, &results.plan_hash) {
                return refuse(format!("{name} is from another plan than {other}"));
            }
            if first.commit != results.commit {
                let [own, theirs] = [&results, first].map(|shard| match &shard.commit {
                    Some(commit) => format!("commit {commit:.10}"),
                    None => "no known commit".into(),
                });
                return refuse(format!("{name} ran at {own}, but {other} at {theirs}"));
            }
            if first.browser != results.browser {
                return refuse(format!("{name} ran in another browser than {other}"));
            }
            if first.commits.as_ref().map(Commits::pair)
                != results.commits.as_ref().map(Commits::pair)
            {
                return refuse(format!("{name} compared other commits than {other}"));
            }
            if first.shard.unwrap_or(WHOLE).total != shard.total {
                return refuse(format!(
                    "{name} is shard {shard}, but {other} is from another split"
                ));
            }
        }
        if let Some((other, _)) = shards.insert(shard.index, (name.clone(), results)) {
            return refuse(format!("shard {shard} is repeated: {other} and {name}"));
        }
    }
    let total = shards.values().next().map_or(1, |(_, first)| first.shard.unwrap_or(WHOLE).total);
    let missing = (1..=total).filter(|index| !shards.contains_key(index)).take(1000);
    let missing: Vec<_> = missing.map(|index| Shard { index, total }.to_string()).collect();
    if !missing.is_empty() || shards.len() != total {
        return Err(Error::invalid(format!("a shard is missing: {}", text::list(&missing, 10)))
            .hint("Have each job keep its JSON report, also when it fails."));
    }
    Ok(shards.into_values().map(|(_, results)| results).collect())
}

fn exit_of(shards: &[Results]) -> Exit {
    let passed = |shard: &Results| shard.is_green() && shard.complete && shard.summary.failed == 0;
    if shards.iter().any(|shard| !matches!(shard.exit_code, Some(Exit::Passed | Exit::Failed))) {
        Exit::Blocked
    } else if shards.iter().all(passed) {
        Exit::Passed
    } else {
        Exit::Failed
    }
}

fn join(shards: Vec<Results>, exit: Exit) -> Results {
    let mut whole = Results {
        run_id: RunId::new(),
        shard: None,
        exit_code: Some(exit),
        complete: shards.iter().all(|shard| shard.complete),
        summary: Summary { manual: shards[0].summary.manual, ..Summary::default() },
        results: BTreeMap::new(),
        ..shards[0].clone()
    };
    let (mut stops, mut lanes) = (Vec::new(), 0);
    for mut part in shards {
        let shard = part.shard.unwrap_or(WHOLE);
        let unfinished = part.exit_code.is_none().then(|| "it never finished".to_owned());
        stops.extend(
            part.stopped_by.take().or(unfinished).map(|why| format!("Shard {shard}: {why}")),
        );
        whole.started_at = whole.started_at.min(part.started_at);
        whole.finished_at = whole.finished_at.max(part.finished_at);
        whole.summary.duration_ms = whole.summary.duration_ms.max(part.summary.duration_ms);
        whole.set_cost(whole.cost() + part.cost());
        // Each shard's workers get lanes of their own in the timeline.
        let offset = lanes;
        for attempt in part.results.values_mut().flat_map(|test| &mut test.attempts) {
            attempt.worker.0 = attempt.worker.0.saturating_add(offset);
            lanes = lanes.max(attempt.worker.0);
        }
        whole.results.extend(part.results);
        whole.changed_checks.extend(part.changed_checks);
        part.not_run.retain(|_, test| test.reason != NotRunReason::NotSelected);
        whole.not_run.extend(part.not_run);
    }
    whole.stopped_by = Some(stops.join("\n")).filter(|stops| !stops.is_empty());
    whole.not_run.retain(|index, _| !whole.results.contains_key(index));
    whole.changed_checks.sort_by_key(|check| check.test_index);
    whole.changed_checks.dedup_by_key(|check| check.test_index);
    whole.recount();
    whole.conclude();
    whole
}
