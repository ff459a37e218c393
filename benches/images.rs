//! `nvst compare` beside odiff and pixelmatch, all with anti-aliasing detection on.
//!
//! It needs `NVST_TEST_TOOLS`, and Chromium, in which it draws its own screenshots.

mod support;

use std::env::var;

use support::{compare, measure};

fn main() {
    let tools = var("NVST_TEST_TOOLS").expect("NVST_TEST_TOOLS is set");
    let folder = tempfile::tempdir().unwrap();
    let images = folder.path();
    for (name, height, price, colour) in [
        ("1080_base", 1080, 13, "#f4f6fa"),
        ("1080_small", 1080, 18, "#f4f6fa"),
        ("1080_large", 1080, 13, "#9ec5a8"),
        ("tall_base", 10_000, 13, "#f4f6fa"),
        ("tall_small", 10_000, 18, "#f4f6fa"),
    ] {
        std::fs::write(images.join("page.html"), page(price, colour)).unwrap();
        let flags = format!(
            "--no-sandbox --hide-scrollbars --window-size=1920,{height} --screenshot={name}.png"
        );
        measure(
            images,
            &format!(
                "chromium-headless-shell {flags} --user-data-dir=profile file://$PWD/page.html"
            ),
            &[0],
        );
    }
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
        compare(title, images, 11, &[22, 1, 66], &commands);
    }
}

/// A shop's page of cards, long enough for the tallest picture.
fn page(price: u32, colour: &str) -> String {
    let card = |n: u32| {
        format!(
            "<div><h2>Tea number {n}</h2><p>Picked on day {} and dried for {} hours.</p><button>Add to cart</button></div>",
            n * 37 % 365,
            n * 11 % 48
        )
    };
    format!(
        "<!doctype html><style>body {{ font: 16px sans-serif }} main {{ display: grid; grid: auto / repeat(5, 1fr); gap: 20px }} \
 div {{ background: {colour}; border: 1px solid #ccd; border-radius: 8px; padding: 20px }}</style>\
 <h1>Tea from ${price}</h1><main>{}</main>",
        (0..350).map(card).collect::<String>()
    )
}
