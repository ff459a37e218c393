//! Notices when test runners exit 0 having run nothing, by their summary lines.
//!
//! It reads all output as it streams by, since the line that matters may be in the dropped middle.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::process::{Lines, Stream};
use crate::text::{self, pattern};

const LONGEST_SUMMARY: usize = 1000;

#[derive(Clone, Copy)]
enum Meaning {
    /// The number in the line counts tests that ran; no number means none.
    Ran,
    /// It takes back tests that an earlier line counted.
    Skipped,
    /// One test ran, or at least one.
    Some,
    /// Node reports a file as one passing test if it is a plain script, and also if a filter
    /// matched nothing in it. Only a filter in sight tells the two apart.
    WholeFile,
    Filter,
    /// Unittest shows a test that passed. Its skips include classes that it never counted.
    Progress,
}

/// The first pattern that matches a line gives its meaning; `n` is its number.
const SUMMARIES: [(&str, Meaning); 25] = [
    // cargo test, nextest
    (r"^test result: ok\. (?<n>\d+) passed", Meaning::Ran),
    (r"^\s*Summary \[.*\] (?<n>\d+)(?:/\d+)? tests? run", Meaning::Ran),
    // pytest
    (r"^[= ]*(?:\d+ \w+, )*(?<n>\d+) x?(?:passed|failed).* in [\d.]+ ?s", Meaning::Ran),
    (
        r"^[= ]*(?:no tests ran|(?:\d+ (?:skipped|deselected|warnings?),? ?)+) in [\d.]+ ?s",
        Meaning::Ran,
    ),
    (r"^[= ]*[\d/]+ tests? collected.* in [\d.]+ ?s", Meaning::Ran),
    // unittest
    (r"^Ran (?<n>\d+) tests? in [\d.]+s", Meaning::Ran),
    (r"^OK \(skipped=(?<n>\d+)", Meaning::Skipped),
    (r"^(?:[.sx]*(?:\.s|s\.)[.sx]*|\S+ \(\S+\) \.\.\. ok)$", Meaning::Progress),
    // jest, vitest
    (r"^\s*Tests:? +(?:\d+ \w+(?:,| \|) )*(?<n>\d+) passed", Meaning::Ran),
    (r"^\s*Tests:? +(?:no tests|\d+ (?:skipped|todo|total))", Meaning::Ran),
    (r"^\s*No test(?:s| files) found(?:,| related)", Meaning::Ran),
    // mocha, bun
    (r"^\s+(?<n>\d+) passing \(", Meaning::Ran),
    (r"^\s+(?<n>\d+) pass\s*$", Meaning::Ran),
    // go
    (r"^ok\s+\S+\s.*\[no tests to run\]", Meaning::Ran),
    (r"^\?\s+\S+\s+\[no test files\]", Meaning::Ran),
    (r"^testing: warning: no tests to run", Meaning::Ran),
    (r"^--- PASS: ", Meaning::Some),
    (r"^--- SKIP: ", Meaning::Ran),
    (r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))", Meaning::Some),
    // node
    (r"^(?:#|ℹ) pass (?<n>\d+)\s*$", Meaning::Ran),
    (r"^(?:ok \d+ -|✔) \S+\.[cm]?[jt]s(?: \([\d.]+ms\))?\s*$", Meaning::WholeFile),
    (r"^(?:> .*--test-name-pattern|1\.\.0 *#? *$)", Meaning::Filter),
    // playwright
    (r"^\s+(?<n>\d+) passed \([\d.]+m?s?\)\s*$", Meaning::Ran),
    // ctest
    (r"^No tests were found!!!", Meaning::Ran),
    (r"^100% tests passed.* out of (?<n>\d+)", Meaning::Ran),
];

static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = SUMMARIES.map(|(pattern, _)| pattern);
    RegexSetBuilder::new(patterns).unicode(false).build().expect("valid patterns")
});

/// What turbo, pnpm and docker compose put before each line.
static PREFIX: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    let prefix = r"(?-u)^(?:[\w@/.-]+:[\w:-]+: |[\w@/.-]+ test[\w:-]*: |[\w-]+-\d+ +\| )";
    regex::bytes::Regex::new(prefix).expect("a valid pattern")
});

static EACH: [std::sync::OnceLock<regex::Regex>; SUMMARIES.len()] =
    [const { std::sync::OnceLock::new() }; SUMMARIES.len()];

pub struct Tally {
    lines: [Lines; 2],
    count: Count,
}

#[derive(Default)]
struct Count {
    ran: i64,
    /// The last line that spoke of no tests, or of skipped ones.
    complaint: Option<String>,
    /// Go has already told of this package's tests, so its `ok` adds nothing.
    go_named_tests: bool,
    filtered: bool,
    saw_progress: bool,
}

impl Tally {
    pub fn new(command: &str) -> Self {
        let count = Count { filtered: command.contains("--test-name-pattern"), ..Count::default() };
        Self { lines: [(); 2].map(|()| Lines::up_to(LONGEST_SUMMARY)), count }
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        self.lines[stream as usize].push(bytes, |line| self.count.line(line));
    }

    /// A runner's own words, if runners spoke and none of them ran a test.
    pub fn finish(mut self) -> Option<String> {
        for lines in &mut self.lines {
            lines.finish(|line| self.count.line(line));
        }
        self.count.complaint.filter(|_| self.count.ran <= 0)
    }
}

impl Count {
    fn line(&mut self, line: &[u8]) {
        if line.len() < "s.".len() {
            return;
        }
        if memchr::memchr(0x1b, line).is_some() {
            return self.line(text::clean(&String::from_utf8_lossy(line)).as_bytes());
        }
        let bare = || {
            // A prefix ends in one of these, and looking for them is far cheaper than matching.
            memchr::memchr2(b':', b'|', line)?;
            Some(&line[PREFIX.find(line)?.end()..]).filter(|rest| ANY.is_match(rest))
        };
        let Some(line) = Some(line).filter(|line| ANY.is_match(line)).or_else(bare) else { return };
        let Some(which) = ANY.matches(line).into_iter().next() else { return };
        let (source, meaning) = SUMMARIES[which];
        let line = String::from_utf8_lossy(line);
        let regex = EACH[which].get_or_init(|| regex::Regex::new(source).expect("a valid pattern"));
        let number = regex.captures(&line).and_then(|found| found.name("n")?.as_str().parse().ok());
        let is_go_package = pattern!(r"^ok\s+\D").is_match(&line);
        let is_go_detail = line.starts_with("--- ") || line.starts_with("testing: ");
        let named = std::mem::replace(&mut self.go_named_tests, is_go_detail);
        let change = match meaning {
            Meaning::Some if is_go_package && named => return,
            Meaning::Some => 1,
            Meaning::Ran => number.unwrap_or(0),
            Meaning::Progress => return self.saw_progress = true,
            Meaning::Skipped if self.saw_progress => return,
            Meaning::Skipped => -number.unwrap_or(0),
            Meaning::WholeFile if self.filtered => -1,
            Meaning::WholeFile => return,
            Meaning::Filter => return self.filtered = true,
        };
        self.ran = self.ran.saturating_add(change);
        if change <= 0 {
            self.complaint = Some(text::one_line(&text::safe(&line), 200));
        }
    }
}
