//! Times whole commands beside each other. Rounds are interleaved, so a busy moment hits them all.

#![expect(clippy::print_stdout, reason = "a benchmark's table is its result")]

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub struct Measure {
    pub seconds: f64,
    /// The peak of the largest process.
    pub megabytes: f64,
}

/// Runs a bash command in `dir`, with `$NVST` set. It must exit with one of `codes`.
pub fn measure(dir: &Path, command: &str, codes: &[i32]) -> Measure {
    let scratch = tempfile::tempdir().unwrap();
    let (peak, log) = (scratch.path().join("peak"), scratch.path().join("log"));
    let output = std::fs::File::create(&log).unwrap();
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-q", "-f", "%M", "-o"]).arg(&peak).args(["bash", "-c", command]).current_dir(dir);
    // Cargo's library path would slow the start of every program.
    timed.env_remove("LD_LIBRARY_PATH").env("NVST", env!("CARGO_BIN_EXE_nvst"));
    timed.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
    let start = Instant::now();
    let status = timed.status().expect("GNU time is installed");
    let seconds = start.elapsed().as_secs_f64();
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    assert!(status.code().is_some_and(|code| codes.contains(&code)), "{command}\n{}", read(log));
    Measure { seconds, megabytes: read(peak).trim().parse::<f64>().unwrap() / 1024.0 }
}

/// Prints a row for each command: its median time, that time against the first's, and its memory.
pub fn compare(title: &str, dir: &Path, rounds: usize, codes: &[i32], commands: &[(&str, String)]) {
    let mut samples: Vec<Vec<Measure>> = commands.iter().map(|_| Vec::new()).collect();
    for _ in 0..rounds {
        for ((_, command), samples) in commands.iter().zip(&mut samples) {
            samples.push(measure(dir, command, codes));
        }
    }
    println!("\n{title} (median of {rounds})");
    let mut first = None;
    for ((name, _), samples) in commands.iter().zip(&mut samples) {
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let seconds = samples[rounds / 2].seconds;
        let ratio = seconds / *first.get_or_insert(seconds);
        let megabytes = samples.iter().map(|sample| sample.megabytes).fold(0.0, f64::max);
        println!("  {name:<22} {seconds:>8.3} s {ratio:>6.2}x {megabytes:>6.0} MB");
    }
}
