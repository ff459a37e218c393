//! How each story of a run of specs stands.

use crate::model::{NotRun, Place, ProofStatus, Reason, Requirement, Results, TestId, TestIndex};

/// From the worst to the best. A story stands as its worst criterion does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Fails,
    NoCheck,
    NotRun,
    Manual,
    Holds,
    Proven,
}

impl Standing {
    pub fn label(self) -> &'static str {
        ["fails", "no check yet", "not run", "manual", "holds", "proven"][self as usize]
    }

    /// The class that gives it its colour in HTML.
    pub fn class(self) -> &'static str {
        ["failed", "no_test", "not_run", "manual_only", "passed", "proven"][self as usize]
    }
}

pub struct Criterion<'a> {
    pub index: TestIndex,
    pub id: &'a TestId,
    pub text: &'a str,
    pub place: Option<&'a Place>,
    pub standing: Standing,
}

pub struct Story<'a> {
    pub requirement: &'a Requirement,
    pub criteria: Vec<Criterion<'a>>,
}

impl Story<'_> {
    pub fn standing(&self) -> Standing {
        let manual = self.requirement.manual.then_some(Standing::Manual);
        self.criteria
            .iter()
            .map(|criterion| criterion.standing)
            .chain(manual)
            .min()
            .unwrap_or(Standing::NotRun)
    }

    /// "US1 Fill a cart".
    pub fn name(&self) -> String {
        let Requirement { id, title, .. } = self.requirement;
        match title {
            Some(title) if crate::text::slug(title) == *id => title.clone(),
            Some(title) => format!("{id} {title}"),
            None => id.clone(),
        }
    }

    /// "1 fails, 2 proven".
    pub fn counts(&self) -> String {
        tally(self.criteria.iter().map(|criterion| criterion.standing))
    }
}

/// Each spec with its stories. It is empty for other kinds of run.
pub fn by_spec(results: &Results) -> Vec<(&str, Vec<Story<'_>>)> {
    let specs = results.requirements.chunk_by(|a, b| a.spec == b.spec);
    let story = |requirement| Story { requirement, criteria: criteria(results, requirement) };
    specs
        .filter_map(|stories| {
            Some((stories[0].spec.as_deref()?, stories.iter().map(story).collect()))
        })
        .collect()
}

/// "Stories: 1 fails, 4 proven", in a run of specs.
pub fn counts(results: &Results) -> Option<String> {
    let all = tally(by_spec(results).iter().flat_map(|(_, stories)| stories).map(Story::standing));
    (!all.is_empty()).then(|| format!("Stories: {all}"))
}

fn tally(standings: impl Iterator<Item = Standing>) -> String {
    let mut all: Vec<_> = standings.collect();
    all.sort();
    let part = |same: &[Standing]| match (same.len(), same[0]) {
        (n, Standing::NoCheck) => format!("{n} with no check yet"),
        (n @ 2.., Standing::Fails | Standing::Holds) => {
            format!("{n} {}", same[0].label().trim_end_matches('s'))
        }
        (n, standing) => format!("{n} {}", standing.label()),
    };
    Vec::from_iter(all.chunk_by(PartialEq::eq).map(part)).join(", ")
}

fn criteria<'a>(results: &'a Results, story: &Requirement) -> Vec<Criterion<'a>> {
    let criterion = |&index: &TestIndex| {
        let Some(test) = results.results.get(&index) else {
            let NotRun { id, description, place, no_check, .. } = results.not_run.get(&index)?;
            let standing = if *no_check { Standing::NoCheck } else { Standing::NotRun };
            return Some(Criterion {
                index,
                id,
                text: description.as_deref().unwrap_or_default(),
                place: place.as_ref(),
                standing,
            });
        };
        let standing = match test.proof.as_ref().map(|proof| proof.status) {
            _ if test.reason == Some(Reason::NoCheck) => Standing::NoCheck,
            _ if !test.status.is_pass() => Standing::Fails,
            Some(ProofStatus::Proven) => Standing::Proven,
            _ => Standing::Holds,
        };
        Some(Criterion {
            index,
            id: &test.id,
            text: test.subject(),
            place: test.place.as_ref(),
            standing,
        })
    };
    story.tests.iter().filter_map(criterion).collect()
}
