//! Listing the criteria of many specs, beside a search of the same files.

mod support;

use std::fs;

use support::{compare, measure};

const STORIES: usize = 4;
const CRITERIA: usize = 5;

fn main() {
    for specs in [1000, 10_000] {
        let dir = tempfile::tempdir().unwrap();
        for spec in 0..specs {
            let folder = dir.path().join(format!("specs/{spec:05}-feature"));
            fs::create_dir_all(&folder).unwrap();
            let stories = (1..=STORIES).map(|number| story(spec, number));
            fs::write(folder.join("spec.md"), stories.collect::<String>()).unwrap();
        }
        let (list, count) = ("$NVST execute specs --dry-run --json", specs * STORIES * CRITERIA);
        measure(
            dir.path(),
            &format!("test $({list} | grep -o '\"line\"' | wc -l) = {count}"),
            &[0],
        );
        let commands = [("grep -rn", "grep -rn Given specs".into()), ("nvst", list.into())];
        compare(&format!("{specs} specs, {count} criteria"), dir.path(), 7, &[0], &commands);
    }
}

fn story(spec: usize, number: usize) -> String {
    let criterion = |n| {
        format!(
            "{n}. **Given** cart {spec} with {n} items, **When** coupon {number} is entered, **Then** the total falls.\n"
        )
    };
    format!(
        "### User Story {number} - Coupon {number} (Priority: P1)\n\nA shopper pays less.\n\n**Acceptance Scenarios**:\n\n{}\n",
        (1..=CRITERIA).map(criterion).collect::<String>()
    )
}
