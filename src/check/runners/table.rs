//! The test runners whose output nvst can read. `tests/fixtures/runner-output.json` holds what the
//! real ones printed, for all but dotnet.

use Sign::*;

pub struct Runner {
    /// As a command names it.
    pub name: &'static str,
    /// The first pattern that matches a line gives its meaning.
    pub lines: &'static [(Sign, &'static str)],
}

/// What a line means. Its numbers are the groups `passed`, `failed` and `skipped`, or, where the
/// pattern has none, each number that stands before a word such as "passed".
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// A run begins, and must reach a summary.
    Start,
    /// As `Start`, for a line that can come many times in one run.
    Running,
    /// As `Running`, for a line that any program might print. The command must name the runner.
    RunningIfNamed,
    /// A run ends, with these numbers.
    Summary,
    /// As `Summary`, for a line that any program might print. The runner must have spoken before.
    Count,
    /// A run ends, and this line counts nothing.
    End,
    /// At least one test passed.
    Pass,
    /// One test that a summary has counted was skipped.
    OneSkipped,
    /// A test called `name` passed, if the group `pass` matched, or else was skipped.
    Named,
    /// A Go package passed. That is a test's pass, unless its tests were named.
    Package,
    /// A Go package ran no test, whatever it named.
    EmptyPackage,
    /// Node reports the file `name` as one passing test if no test ran in it.
    WholeFile,
    /// A group of tests that is named like a file.
    FileLikeGroup,
}

pub const RUNNERS: [Runner; 18] = [
    Runner {
        name: "cargo",
        lines: &[
            (Start, r"^running \d+ tests?$"),
            (Summary, r"^test result: (?:ok|FAILED)\. \d+ passed"),
            (Summary, r"^\d+ tests?, \d+ benchmarks?$"),
        ],
    },
    Runner {
        name: "nextest",
        lines: &[
            (Start, r"^ +Starting \d+ tests? across \d+ binar"),
            (Summary, r"^ *Summary \[.*\] [\d/]+ tests? run: "),
        ],
    },
    Runner {
        name: "pytest",
        lines: &[
            (Start, r"^=+ test session starts =+$"),
            (RunningIfNamed, r"^[.FEsxX]+$"),
            // It never counts zero of anything, and puts failures first.
            (
                Summary,
                concat!(
                    r"^[= ]*(?:[1-9]\d* failed(?:, [1-9]\d* passed)?|[1-9]\d* (?:x?passed|xfailed|skipped|deselected|warnings?|errors?))",
                    r"(?:, [1-9]\d* (?:x\w+|s[\w ]+|d\w+|w\w+|e\w+|r\w+))* in [\d.]+ ?s",
                ),
            ),
            (Summary, r"^[= ]*(?:no tests ran|[\d/]+ tests? collected.*) in [\d.]+ ?s"),
        ],
    },
    Runner {
        name: "unittest",
        lines: &[
            (Summary, r"^Ran (?<passed>\d+) tests? in [\d.]+s"),
            (Summary, r"^OK \(skipped=(?<skipped>\d+)"),
            (Count, r"^FAILED \((?:failures|errors)=(?<failed>\d+)"),
            // Its skips include classes that it never counted, so a pass in sight outweighs them.
            (Pass, r"^(?:[.sx]*(?:\.s|s\.)[.sx]*|\S+ \(\S+\) \.\.\. ok)$"),
            (Running, r"^test\w* \([\w.]+\) \.\.\. "),
            (RunningIfNamed, r"^[.FEsx]+$"),
        ],
    },
    Runner {
        name: "jest",
        lines: &[
            (Running, r"^ +● +process\.exit called with"),
            (Summary, r"^Tests: +(?:\d+ \w+, )*\d+ total$"),
            (Summary, r"^No tests found(?:,| related)"),
        ],
    },
    Runner {
        name: "vitest",
        lines: &[
            (Start, r"^ RUN +v\d+\.\d+\.\d+"),
            (Summary, r"^ *Tests +(?:no tests|\d+ [\w |]+ \(\d+\))$"),
            (Summary, r"^No test files found(?:,| related)"),
            (End, r"^ BENCH +Summary"),
        ],
    },
    Runner {
        name: "mocha",
        lines: &[
            (RunningIfNamed, r"^  +(?:✔|\d+\)) "),
            (Summary, r"^ +\d+ passing \(\d+m?s?\)"),
            (Count, r"^ +\d+ failing$"),
        ],
    },
    Runner {
        name: "bun",
        lines: &[
            (Start, r"^bun test v\d"),
            (Summary, r"^ +\d+ pass$"),
            (Count, r"^ +\d+ fail$"),
            (
                Count,
                r"^(?:error: regex .* matched 0 tests|No tests found!|error: 0 test files|The following filters did not match)",
            ),
        ],
    },
    Runner {
        name: "node",
        lines: &[
            (Summary, r"^(?:#|ℹ) pass (?<passed>\d+)$"),
            (Count, r"^(?:#|ℹ) fail (?<failed>[1-9]\d*)$"),
            (FileLikeGroup, r"^▶ \S+\.[cm]?[jt]s$"),
            (WholeFile, r"^(?:ok \d+ -|✔) (?<name>\S+\.[cm]?[jt]s)(?: \([\d.]+ms\))?$"),
        ],
    },
    Runner {
        name: "tape",
        lines: &[
            (Summary, r"^# pass  (?<passed>\d+)$"),
            (Count, r"^# (?:fail  (?<failed>\d+)|skip  (?<skipped>\d+))$"),
        ],
    },
    Runner {
        name: "go",
        lines: &[
            (Running, r"^=== RUN +\S+$"),
            (Named, r"^ *--- (?:(?<pass>PASS)|SKIP): (?<name>\S+) \("),
            (End, r"PASS$"),
            (
                EmptyPackage,
                r"^(?:ok\s+\S+\s.*\[no tests to run\]|\?\s+\S+\s+\[no test files\]|\t\S+\t\tcoverage: )",
            ),
            (Package, r"^ok\s+\S+\s+(?:[\d.]+s|\(cached\))"),
            (Summary, r"^(?<failed>FAIL)\t\S+\s+(?:[\d.]+s|\[\w+ failed\])$"),
        ],
    },
    Runner {
        name: "ctest",
        lines: &[
            (Start, r"^Test project /"),
            (
                Summary,
                r"^\d+% tests passed(?:, (?<failed>\d+) tests? failed)? out of (?<passed>\d+)",
            ),
            (Summary, r"^(?:No tests were found!!!|Total Tests: \d+$)"),
            (OneSkipped, r"^\t +\d+ - .* \(Skipped\)"),
        ],
    },
    Runner {
        name: "playwright",
        lines: &[
            (Start, r"^Running \d+ tests? using \d+ workers?"),
            (Summary, r"^  \d+ passed \([\d.]+m?[sh]?\)$"),
            (Count, r"^  \d+ (?:skipped|failed|flaky|did not run)$"),
            (Summary, r"^Total: \d+ tests? in \d+ files?$"),
        ],
    },
    Runner {
        name: "deno",
        lines: &[
            (Running, r"^running \d+ tests? from \S"),
            (Summary, r"^(?:ok|FAILED) \| \d+ passed.* \| \d+ failed"),
        ],
    },
    Runner { name: "ava", lines: &[(Summary, r"^  \d+ tests? (?:passed|failed|skipped|todo)$")] },
    Runner {
        name: "cucumber",
        lines: &[
            (RunningIfNamed, r"^[.F-]+$"),
            (Summary, r"^(?:0 scenarios|\d+ scenarios? \((?:\d+ [a-z]+(?:, )?)+\))$"),
        ],
    },
    Runner {
        name: "bats",
        lines: &[
            (RunningIfNamed, r"^1\.\.[1-9]\d*$"),
            (Count, r"^(?:ok \d+ .* # skip|(?<failed>not ok) \d+ )"),
            (Count, r"^(?<passed>ok) \d+ "),
        ],
    },
    Runner {
        name: "dotnet",
        lines: &[
            (
                Summary,
                r"^(?:Passed|Failed|Skipped)! +- Failed: +(?<failed>\d+), Passed: +(?<passed>\d+)",
            ),
            (Summary, r"^No test (?:matches the given testcase filter|is available in) "),
            (Pass, r"^ +(?:Passed|succeeded): [1-9]\d*$"),
        ],
    },
];
