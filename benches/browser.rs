//! nvst beside Playwright Test: the same 50 tests, server, browser program and 2 workers.
//!
//! It needs the tools of `.ci/install-tools`, in the folder that `NVST_TEST_TOOLS` names.

mod support;

use std::fs;

use serde_json::json;
use support::compare;

const PLAYWRIGHT: &str = r##"
const { test, expect } = require("@playwright/test");
for (let n = 0; n < 50; n++) {
  test(`t${n}`, async ({ page }) => {
    await page.goto("/");
    await page.FIELD.fill(`n${n}@example.test`);
    await page.BUTTON.click();
    await expect(page.locator("#count")).toHaveText("1");
    await expect(page.locator("#order")).toBeVisible();
  });
}"##;

/// The field and the button that each test uses: for Playwright, and for nvst.
const SELECTORS: [(&str, [[&str; 2]; 2]); 2] = [
    ("CSS", [["locator('[name=email]')", "[name=email]"], ["locator('#add')", "#add"]]),
    (
        "role",
        [
            ["getByRole('textbox', {name: 'Email'})", "role=textbox[name=Email]"],
            ["getByRole('button', {name: 'Add to cart'})", "role=button[name='Add to cart']"],
        ],
    ),
];

fn main() {
    SELECTORS.into_iter().for_each(|(kind, selectors)| race(kind, selectors));
}

fn race(kind: &str, [field, button]: [[&str; 2]; 2]) {
    let tools = std::env::var("NVST_TEST_TOOLS").expect("NVST_TEST_TOOLS is set");
    let browser = which::which("chromium-headless-shell").expect("Chromium is installed");
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (url, serve) =
        (format!("http://127.0.0.1:{port}"), format!("python3 -m http.server -b 127.0.0.1 {port}"));
    let case = |n| {
        let assertions = json!([
            {"type": "text-content", "selector": "#count", "expected": "1"},
            {"type": "visibility", "selector": "#order", "expected": "true"},
        ]);
        json!({"id": format!("t{n}"), "steps": [
            {"action": "fill", "selector": field[1], "value": format!("n{n}@example.test")},
            {"action": "click", "selector": button[1], "assertions": assertions},
        ]})
    };
    let config = json!({
        "fullyParallel": true,
        "reporter": "line",
        "webServer": {"command": serve, "url": url, "stderr": "ignore"},
        "use": {"baseURL": url, "launchOptions": {"executablePath": browser}},
    });
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in [
        ("index.html", include_str!("../docs/examples/shop/index.html").into()),
        (
            "suite.json",
            json!({"name": "s", "testCases": (0..50).map(case).collect::<Vec<_>>()}).to_string(),
        ),
        ("playwright.config.js", format!("module.exports = {config}")),
        ("a.spec.js", PLAYWRIGHT.replace("FIELD", field[0]).replace("BUTTON", button[0])),
    ] {
        fs::write(dir.path().join(name), content).unwrap();
    }
    let modules = format!("{tools}/npm/node_modules");
    let path = format!("PATH={tools}/conda/bin:$PATH");
    let commands = [
        (
            "Playwright Test",
            format!("{path} NODE_PATH={modules} {modules}/.bin/playwright test --workers 2"),
        ),
        (
            "nvst",
            format!(
                "{path} $NVST execute browser-tests suite.json --workers 2 --retry-on-fail 0 --base-url {url} --serve '{serve}'"
            ),
        ),
    ];
    compare(
        &format!("50 browser tests with {kind} selectors, 2 at once"),
        dir.path(),
        7,
        &[0],
        &commands,
    );
}
