//! Suites in real browsers, against pages served on loopback.

use crate::support::*;

const RUN: &str = "execute browser-tests suite.json --serve serve --output-dir out --workers 2";

fn site(cases: Value) -> Project {
    let project = Project::empty().with_browsers().with_files("tests/fixtures/site");
    project.write("suite.json", json!({"name": "My Suite", "testCases": cases}).to_string());
    project.write(CONFIG, "[browser]\nstep-timeout = '1500ms'");
    project
}

/// A case that opens one of the page's scenes, and takes one step there.
fn case(id: &str, scene: &str, step: Value) -> Value {
    json!({"id": id, "setupSteps": [{"action": "navigation", "selector": format!("/?{scene}")}], "steps": [step]})
}

fn click(selector: &str, assertions: Value) -> Value {
    json!({"action": "click", "selector": selector, "assertions": assertions})
}

fn expects(kind: &str, selector: &str, expected: &str) -> Value {
    json!([{"type": kind, "selector": selector, "expected": expected}])
}

fn report(project: &Project) -> Value {
    project.valid("out/report.json", "results")["results"].clone()
}

fn conforms(browser: &str, times: usize) {
    let project = site(json!([]));
    project.write("suite.json", include_str!("../fixtures/conformance.json"));
    project.write(CONFIG, "[browser]\nstep-timeout = '15s'");
    for _ in 0..times {
        project
            .nvst(&format!("{RUN} --retry-on-fail 0 --browser {browser}"))
            .exits(0)
            .says(&["27 passed"]);
        project.assert_nothing_is_left();
    }
}

fn fails_with_evidence(browser: &str) {
    let project = site(json!([
        case("../../wrong", "noisy", click("#noise", expects("text-content", "#noise", "Quiet"))),
        case("covered", "buried", click("#go", json!([]))),
        case("several", "form", click("input", json!([]))),
        case("invalid", "plain", click("#go", expects("visibility", "a[", "false"))),
        case("missing", "plain", click("#go", expects("text-content", "#nowhere", ""))),
        case("prefix", "link", click("a", expects("url-match", "", "/"))),
        case("slow-page", "slow", click("#slow", expects("visibility", "h1", "false"))),
        case("old-page", "link", click("a", expects("visibility", "h1", "false"))),
    ]));
    let ran = project.nvst(&format!("{RUN} --retry-on-fail 0 --browser {browser}")).exits(1);
    assert_has(&ran.stdout, &["suite=my-suite test=covered attempt=1 outcome=failed\n"]);
    ran.says(&[
        "0 passed",
        "covered by <div class=\"cover\">",
        "matches 8 elements",
        "not a valid CSS selector",
        "(no element matches)",
    ]);

    let wrong = &report(&project)[0];
    let details = json!({"expected": "Quiet", "actual": "Noise", "selector": "#noise", "assertionType": "text-content"});
    assert_eq!(wrong["error"]["assertionDetails"], details);
    assert_has(
        &wrong["error"]["consoleErrors"].to_string(),
        &["it broke 42", "thrown <b>here</b>"],
    );
    assert_eq!(pluck(&wrong["error"]["failedNetworkRequests"], "status"), json!([404, 0]));
    let screenshot = wrong["artifacts"]["screenshotPath"].as_str().unwrap();
    assert!(
        screenshot.starts_with("out/my-suite/wrong.") && project.exists(screenshot),
        "{screenshot}"
    );
    assert_has(
        &project.read("out/report.html"),
        &["data:image/png;base64,iVBOR", "it broke 42", "missing.json: 404"],
    );
    assert_has(
        &project.read("out/report.xml"),
        &["<testsuite name=\"my-suite\"", "actual:   Noise"],
    );
}

fn survives_a_hung_page(browser: &str) {
    let mut hung = case("hung", "hang", click("#spin", json!([])));
    hung["teardownSteps"] = json!([{"action": "navigation", "selector": "/?torn-down"}]);
    let project = site(json!([hung, case("next", "plain", click("#go", json!([])))]));
    let flags = format!("--retry-on-fail 0 --timeout 10s --browser {browser}");
    project.nvst(&format!("{} {flags}", RUN.replace("workers 2", "workers 1"))).exits(1);
    let results = report(&project);
    assert_eq!(
        (&results[0]["error"]["code"], &results[1]["status"]),
        (&json!("TIMEOUT"), &json!("passed"))
    );
    assert_has(&project.out("served"), &["/?torn-down"]);
    project.assert_nothing_is_left();
}

fn survives_a_killed_browser(browser: &str, program: &str) {
    let mut waits = click("#go", json!([]));
    waits["timeout"] = json!("1m");
    let project = site(json!([case("killed", "awaited", waits)]));
    project.program(
        program,
        &format!("echo $$ >$OUT/browser; exec {} \"$@\"", which::which(program).unwrap().display()),
    );
    let child = project.start(&format!("{RUN} --timeout 2m --browser {browser}"));
    eventually(|| project.out("served").contains("/?awaited"));
    // Debian starts Chromium from a script, so kill that process's children too.
    project.sh("sed -i s/plain\\(\\)/awaited\\(\\)/ index.html; pid=$(cat $OUT/browser); kill -9 $(cat /proc/$pid/task/$pid/children) $pid; true");
    Ran::from(child).exits(0);
    let result = &report(&project)[0];
    assert_eq!(
        (&result["status"], &result["attempts"][0]["error"]["code"]),
        (&json!("passed-with-retry"), &json!("WORKER_CRASH"))
    );
    project.assert_nothing_is_left();
}

fn passes_the_conformance_suite(browser: &str) {
    conforms(browser, 1);
}

fn survives_being_killed(browser: &str) {
    let program = match browser {
        "chromium" => "chromium-headless-shell",
        "firefox" => "firefox-esr",
        _ => "WebKitWebDriver",
    };
    survives_a_killed_browser(browser, program);
}

in_each_browser!(
    passes_the_conformance_suite,
    fails_with_evidence,
    survives_a_hung_page,
    survives_being_killed
);

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn chromium_conforms_twenty_times_in_a_row() {
    conforms("chromium", 20);
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn devices_set_the_screen_and_the_user_agent() {
    for (flags, seen) in [
        ("", "1280x720 1 false"),
        ("--device phone", "375x667 2 true"),
        ("--device phone --browser firefox", "375x667 2 true"),
        ("--device 900x600 --browser webkit", "900x600 1 false"),
    ] {
        let step = json!({"action": "hover", "selector": "#log", "assertions": expects("text-content", "#log", seen)});
        site(json!([case("a", "device", step)])).nvst(&format!("{RUN} {flags}")).exits(0);
    }
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn teardown_runs_after_a_failure_and_each_attempt_keeps_its_evidence() {
    let mut fails = case("a b", "plain", click("#nowhere", json!([])));
    fails["teardownSteps"] =
        json!([click("#neither", json!([])), {"action": "navigation", "selector": "/?torn-down"}]);
    let project = site(json!([fails]));
    let ran = project.nvst(&format!("{RUN} --retry-on-fail 1")).exits(1).says(&["#nowhere"]);
    assert_has(&ran.stdout, &["test=a%20b attempt=2 outcome=failed"]);
    assert_eq!(project.out("served").matches("torn-down").count(), 2);
    assert_eq!(
        project.sh("ls out/my-suite/*/attempt-*/failure-screenshot.png | wc -l").trim(),
        "2"
    );
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn tags_skips_shards_and_history_come_from_the_engine() {
    let tagged = |id, tag, skip| {
        let mut case = case(id, "plain", click("#go", json!([])));
        (case["tags"], case["skip"]) = (json!([tag]), json!(skip));
        case
    };
    let project = site(json!([
        tagged("a", "smoke", false),
        tagged("b", "smoke", true),
        tagged("c", "slow", false)
    ]));
    for shard in [1, 2] {
        project
            .nvst(&format!("{RUN} --tag smoke --shard {shard}/2 --report json=s{shard}.json"))
            .exits(0);
    }
    project
        .nvst("merge s1.json s2.json")
        .exits(0)
        .says(&["1 passed, 0 failed, 1 skipped, 1 not run"]);
    assert_has(&project.nvst("history --format csv").stdout, &["\na,a,my-suite,1,"]);
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn the_example_passes_alone_and_as_the_check_of_a_plan() {
    let project = Project::with(json!([{"suite": "tests/shop.json"}]))
        .with_browsers()
        .with_files("docs/examples/shop");
    project.write(
        CONFIG,
        "[browser]\nserve = 'serve'\nstep-timeout = '2s'\n[agents.fake]\ncommand = ['fake-agent']",
    );
    project.nvst("execute browser-tests tests").exits(0);
    let project = project.agent("listen");
    project.run("fake").exits(0).logs(&["1.1 passed"]);
    assert_has(&project.out("prompt"), &["passed add\npassed order"]);

    project.sh("sed -i 's/Thank you/Thanks/' index.html");
    project.run("none").exits(1).says(&["actual:   Thanks"]);
    assert_eq!(
        (project.each("reason"), project.each("exitCode")),
        (json!(["check_failed"]), json!([1]))
    );
    assert!(project.exists(project.each("artifacts")[0]["screenshotPath"].as_str().unwrap()));
    project.assert_nothing_is_left();
}
