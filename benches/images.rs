//! `nvst compare` beside odiff and pixelmatch, all with anti-aliasing detection on.
//!
//! It needs `NVST_TEST_TOOLS`, and in `NVST_TEST_SAMPLES` a folder `images/screenshots`.

mod support;

use std::env::var;
use std::path::Path;

use support::compare;

fn main() {
    let tools = var("NVST_TEST_TOOLS").expect("NVST_TEST_TOOLS is set");
    let images = Path::new(&var("NVST_TEST_SAMPLES").expect("NVST_TEST_SAMPLES is set"))
        .join("images/screenshots");
    // Its own program, not the Node script that starts it.
    let odiff = format!("{tools}/npm/node_modules/@odiff/linux-x64/odiff");
    for (title, pair) in [
        ("1920x1080, a small change", "1080_base.png 1080_small.png"),
        ("1920x1080, a large change", "1080_base.png 1080_large.png"),
        ("1920x10000, a small change", "tall_base.png tall_small.png"),
    ] {
        let commands = [
            ("odiff", format!("{odiff} --antialiasing {pair}")),
            ("nvst", format!("$NVST compare {pair}")),
            (
                "pixelmatch",
                format!("{tools}/conda/bin/node {tools}/npm/node_modules/.bin/pixelmatch {pair}"),
            ),
        ];
        // Each has its own code for "they differ".
        compare(title, &images, 11, &[22, 1, 66], &commands);
    }
}
