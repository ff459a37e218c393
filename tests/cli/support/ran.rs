use std::process::{Child, Output};

use super::assert_has;

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl From<Child> for Ran {
    fn from(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr holds each of `parts`.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert_has(&self.stderr, parts);
        self
    }

    /// Asserts that stdout is exactly these attempts, each written as `index.attempt outcome`.
    #[track_caller]
    pub fn logs(self, attempts: &[&str]) -> Self {
        let line = |short: &&str| {
            let (index, rest) = short.split_once('.').unwrap();
            let (attempt, outcome) = rest.split_once(' ').unwrap();
            format!("iteration=it_000001 test_index={index} attempt={attempt} outcome={outcome}\n")
        };
        assert_eq!(self.stdout, attempts.iter().map(line).collect::<String>(), "{}", self.stderr);
        self
    }
}
