//! Visual tests on a real repository, server and Chromium.

use rustix::process::Signal;

use crate::support::stub::Stub;
use crate::support::*;

const RUN: &str = "execute visual-tests --output-dir out --retry-on-fail 0";
const SUITE: &str = "tests/visual/front-page.suite.json";
const DEARER: &str = "sed -i 's/$13/$18/' index.html";

fn shop_with(visual: &str) -> Project {
    let project = Project::empty().with_browsers().with_files("docs/examples/shop");
    let config = format!(
        "agents.fake.command = ['fake-agent']\n[browser]\nserve = 'serve'\n[visual]\n{visual}"
    );
    project.write(CONFIG, config);
    project.committed()
}

fn shop() -> Project {
    shop_with("")
}

fn run(project: &Project, agent_and_flags: &str) -> Ran {
    let ran = project.nvst(&format!("{RUN} --agent {agent_and_flags}"));
    assert_cleaned_up(project);
    ran
}

fn assert_cleaned_up(project: &Project) {
    assert_eq!(project.sh("git worktree list").lines().count(), 1);
    project.assert_nothing_is_left();
}

fn first(project: &Project) -> Value {
    project.valid("out/report.json", "results")["results"][0].clone()
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn no_change_skips_and_a_changed_spec_runs_alone() {
    let project = shop();
    for _ in 0..2 {
        run(&project, "none").exits(0).logs(&[]).says(&["No changes detected, skipping tests"]);
    }
    assert_eq!(project.out("served"), "");
    let steps = json!([{"action": "checkpoint", "name": "a"}]);
    project.write(
        "tests/visual/new.json",
        json!({"name": "New", "testCases": [{"id": "new", "steps": steps}]}).to_string(),
    );
    assert_eq!(
        run(&project, "none").exits(0).stdout,
        "suite=new test=new attempt=1 outcome=passed\n"
    );
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn a_lively_but_unchanged_page_shows_no_difference_twenty_times_over() {
    let project = shop_with("masks = ['#clock']");
    let lively = r#"<style>@keyframes spin { to { rotate: 1turn } } h1 { animation: spin 1s infinite }
        form { animation: spin 4s }</style><p id=clock></p>
        <script>setInterval(() => (clock.textContent = Math.random()), 7); clock.textContent = 0; order.email.focus()</script>"#;
    project.write("index.html", project.read("index.html") + lively);
    project.sh("git commit -qam lively");
    let project = project.agent("true");
    for _ in 0..20 {
        run(&project, "fake --force").exits(0);
        assert_eq!(
            pluck(&pluck(&first(&project)["checkpoints"], "diffMetrics"), "diffPixels"),
            json!([0, 0])
        );
    }
    assert_eq!(project.agent_calls(), 0);
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn an_uncommitted_digit_needs_review_until_that_very_pair_is_approved() {
    let project = shop();
    project.sh(&format!("git checkout -q --detach; {DEARER}; echo x >staged; git add staged"));
    let git_state = || {
        project.sh("git status --porcelain -- . ':!out' ':!.agents'; git stash list; git branch")
    };
    let before = git_state();
    run(&project, "none").exits(1).says(&["needs_review: empty: ", "nvst approve visual-tests"]);
    assert_eq!((&first(&project)["status"], git_state()), (&json!("needs_review"), before));
    let seen = project.inspect(
        "out/report.html",
        r#"const viewer = page.locator(".viewer").first(), shown = [];
        for (const name of ["Slider", "Overlay", "Side by side"]) {
            await viewer.getByText(name).click();
            shown.push(await viewer.locator("img:visible").evaluateAll((all) => all.map((img) => img.naturalWidth && img.alt)));
        }
        return [shown, await page.locator(".approve code").first().textContent()];"#,
    );
    let views = json!([["Base", "Current"], ["Difference"], ["Base", "Current"]]);
    assert_eq!(seen, json!([views, "nvst approve visual-tests front-page/empty"]));

    project.nvst("approve visual-tests nope").exits(1).says(&["front-page/empty"]);
    project.nvst("approve visual-tests front-page/empty").exits(0);
    run(&project, "none").exits(1);
    assert_eq!(pluck(&first(&project)["checkpoints"], "status"), json!(["passed", "needs_review"]));
    project.nvst("approve visual-tests").exits(0);
    run(&project, "none").exits(0);
    project.sh("sed -i 's/$18/$19/' index.html");
    run(&project, "none").exits(1);
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn the_agents_word_counts_by_its_confidence_and_a_failure_outranks_a_doubt() {
    let sure = r#"echo '{"pass": true, "confidence": 0.99, "reason": "meant"}'"#;
    let mixed = r#"test $(wc -l <$OUT/calls) = 1 || echo '{"pass": false, "confidence": 0.9}'"#;
    for (agent, status, code) in
        [(sure, "passed", 0), (mixed, "failed", 1), ("exit 1", "needs_review", 1)]
    {
        let project = shop()
            .agent(&format!("listen; ls $(echo $NVST_IMAGES | tr : ' ') >$OUT/images; {agent}"));
        project
            .sh(&format!("git checkout -qb dearer; {DEARER}; git commit -qam 'Raise the price'"));
        run(&project, "fake").exits(code);
        assert_eq!(
            (&first(&project)["status"], first(&project)["evidence"] == "agent"),
            (&json!(status), code == 0)
        );
        assert_has(&project.out("prompt"), &["green tea at $13", "Raise the price"]);
        assert_eq!(project.out("images").lines().count(), 3);
    }
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn a_spec_becomes_a_suite_once_and_again_when_it_changes() {
    let suite = |name| json!({"testCases": [{"steps": [{"action": "checkpoint", "name": name}]}]});
    let project = shop().agent(&format!(
        "listen; if grep -q 'called .top' $OUT/prompt; then echo '{}'; else echo '{}'; fi",
        suite("top"),
        suite("other")
    ));
    project.write("tests/visual/front-page.md", "Checkpoint: top");
    run(&project, "none").exits(1).says(&["front-page.md has no saved suite"]);
    for calls in [2, 0] {
        run(&project, "fake").exits(0);
        assert_eq!(project.json("out/report.json")["summary"]["agentCalls"], calls);
    }
    assert_eq!(
        (project.agent_calls(), &project.valid(SUITE, "suite")["testCases"][0]["id"]),
        (2, &json!("front-page"))
    );
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn a_base_that_errors_has_no_baseline_and_a_current_that_errors_is_errored() {
    let project = shop();
    project.write(CONFIG, project.read(CONFIG).replace("[visual]", "step-timeout = '1s'"));
    project.sh(&format!("sed -i 's/#add/#buy/' {SUITE}; sed -i 's/\"add\"/\"buy\"/g' index.html"));
    run(&project, "none").exits(1).says(&["on the base: could not click"]);
    assert_eq!(first(&project)["baselineAvailable"], false);
    assert_eq!(pluck(&first(&project)["checkpoints"], "status"), json!(["passed", "needs_review"]));

    project.sh("git checkout -q index.html");
    run(&project, "none").exits(1);
    assert_eq!(first(&project)["status"], "errored");
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn a_failing_set_up_leaves_no_baseline_and_a_failing_server_stops_the_run() {
    let project = shop_with("setup = 'test -f lockfile || { echo no lockfile; exit 5; }'");
    project.write("lockfile", "");
    run(&project, "none --force").exits(1).says(&["exited with code 5", "| no lockfile"]);
    assert_eq!(
        (&first(&project)["status"], &first(&project)["baselineAvailable"]),
        (&json!("needs_review"), &json!(false))
    );
    project.program("serve", "echo 'port is taken'; exit 1");
    run(&project, "none --force").exits(3).says(&["TARGET_UNREACHABLE", "| port is taken"]);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/install-tools installs"]
fn a_playwright_project_captures_and_a_missing_checkpoint_fails() {
    let project = shop_with("capture = 'playwright test'");
    project.nvst("init --playwright").exits(0);
    project.link(&tools().join("conda/bin/node"));
    project.link(&tools().join("npm/node_modules/.bin/playwright"));
    let browser = json!({"executablePath": which::which("chromium-headless-shell").unwrap()});
    project.write("playwright.config.js", format!("module.exports = {{ use: {{ baseURL: process.env.BASE_URL, launchOptions: {browser} }} }}"));
    project.write(
        "tests/shop.spec.ts",
        r#"import { test } from "@playwright/test";
        import { screenshotCheckpoint } from "./visual/screenshot-checkpoint";
        test("shop", async ({ page }) => {
            await page.goto("/");
            await screenshotCheckpoint(page, "always");
            await screenshotCheckpoint(page, await page.title());
        });"#,
    );
    project.sh("sed -i 's/<title>Tea shop/<title>New/' index.html");
    let project = project.env("NODE_PATH", &tools().join("npm/node_modules").to_string_lossy());
    project.nvst(&format!("{RUN} --agent none")).exits(1);
    let result = first(&project);
    assert_eq!(pluck(&result["checkpoints"], "name"), json!(["New", "always", "Tea%20shop"]));
    assert_eq!(
        pluck(&result["checkpoints"], "status"),
        json!(["needs_review", "passed", "failed"])
    );
    assert_eq!(result["status"], "failed");
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn the_worktree_goes_after_ctrl_c_or_with_the_next_run_unless_it_is_to_be_kept() {
    for sent in [Signal::INT, Signal::KILL] {
        let project = shop();
        project.sh(&format!("sed -i 's/#add/#never/' {SUITE}"));
        let child = project.start(&format!("{RUN} --agent none"));
        eventually(|| project.out("served").lines().count() > 1);
        signal(&child, sent);
        if Ran::from(child).code != Some(130) {
            assert_eq!((sent, project.sh("git worktree list").lines().count()), (Signal::KILL, 2));
            eventually(|| project.processes().is_empty());
            project.sh("git checkout -q .");
            run(&project, "none --force").exits(0);
        }
        assert_cleaned_up(&project);
    }
    let project = shop();
    project
        .nvst(&format!("{RUN} --agent none --force --keep-worktrees"))
        .exits(0)
        .says(&["git worktree remove"]);
    project.nvst(&format!("{RUN} --agent none --force")).exits(0);
    assert_eq!(project.sh("git worktree list; ls $TMPDIR/*/index.html").lines().count(), 3);
}

#[test]
fn a_base_that_cannot_be_found_is_explained_and_one_on_origin_is_found() {
    let (project, args) = (Project::empty(), "execute visual-tests --agent none --serve true");
    project.nvst(args).exits(1).says(&["not in a git repository"]);
    let project = project.committed();
    project
        .nvst(&format!("{args} --base-branch trunk"))
        .exits(1)
        .says(&["no branch or commit `trunk`"]);
    project.sh("git checkout -qb work; git commit -qm more --allow-empty; git clone -q . ../full; git clone -q --depth 1 file://$PWD ../shallow");
    project
        .nvst(&format!("-C ../shallow {args}"))
        .exits(1)
        .says(&["shallow clone", "git fetch --unshallow origin main"]);
    project.nvst(&format!("-C ../full {args}")).exits(0).says(&["No changes detected"]);
}

#[test]
#[ignore = "needs the browsers and agent CLIs that .ci/install-tools installs"]
fn the_pictures_reach_the_model() {
    for agent in ["claude", "codex", "copilot", "opencode"] {
        let project = shop_with("");
        project.write(CONFIG, "");
        project.sh(&format!(
            "{DEARER}; sed -i 's/\"checkpoint\"/\"hover\", \"selector\": \"h1\"/;T;:a;n;ba' {SUITE}"
        ));
        project.program("site", &format!("OUT={} exec serve", project.beside("out").display()));
        let rules = json!([{"match": "Judge a visual", "steps": [{"answer": {"pass": true, "confidence": 0.99}}]}]);
        let stub = Stub::start(&project, &rules);
        let mut command = stub.command(&project, agent);
        command.arg(NVST).args(RUN.split(' ')).args(["--serve", "site", "--agent", agent]);
        Ran::from(command.output().unwrap()).exits(0);
        let most = project
            .out("requests")
            .lines()
            .map(|request| request.matches("iVBORw0KGgo").count())
            .max();
        assert_eq!(most, Some(3), "{agent}");
    }
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn in_a_pre_commit_hook_the_commit_keeps_its_content() {
    let project = shop();
    project.program("hook", &format!("$NVST {RUN} --agent none"));
    project.sh(
        "ln -s $(command -v hook) .git/hooks/pre-commit; echo new >notes.txt; git add notes.txt",
    );
    project.sh("git commit -qam notes");
    assert_eq!(project.sh("git show HEAD:notes.txt"), "new\n");
    assert_eq!(first(&project)["status"], "passed");
    assert_cleaned_up(&project);
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn the_base_has_its_submodules_as_they_were() {
    let project = shop();
    project.sh("git init -q $OUT/theme && cd $OUT/theme && echo 'h1 { color: red }' >a.css
        git add . && git commit -qm red");
    project.sh("git -c protocol.file.allow=always submodule -q add $OUT/theme theme
        echo '<link rel=stylesheet href=theme/a.css>' >>index.html && git commit -qam theme");
    run(&project, "none --force").exits(0);
    project.sh("cd theme && echo >a.css && git commit -qam plain");
    run(&project, "none").exits(1);
    assert_eq!(first(&project)["status"], "needs_review");
}

/// Commits `page` and a suite with one checkpoint at `path`, then applies the sed script `edit`.
fn edited_page(page: &str, edit: &str, path: &str) -> Project {
    let project = shop();
    let steps =
        json!([{"action": "navigation", "selector": path}, {"action": "checkpoint", "name": "a"}]);
    project.sh("rm tests/visual/*");
    project
        .write(SUITE, json!({"name": "s", "testCases": [{"id": "t", "steps": steps}]}).to_string());
    project.write("index.html", format!("<!doctype html>{page}"));
    project.write("price.txt", "$13");
    project
        .sh(&format!("git add -A && git commit -qm page && sed -i '{edit}' index.html price.txt"));
    project
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn late_faint_and_lazily_drawn_changes_are_seen() {
    let late = "<p id=p>Loading</p><script>fetch('price.txt?slow').then(r => r.text()).then(t => p.append(t))</script>";
    for (page, edit) in [
        (late, "s/13/18/"),
        ("<p style='background: #dcfce7'>Saved", "s/dcfce7/fee2e2/"),
        ("<p style='font: 12px sans-serif'>1.000", "s/1[.]0/1,0/"),
        ("<p style='height: 5000px'></p><p style='content-visibility: auto'>$13", "s/13/18/"),
    ] {
        let project = edited_page(page, edit, "/");
        run(&project, "none").exits(1);
        assert_eq!(first(&project)["status"], "needs_review", "{page}");
    }
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn what_a_picture_may_have_missed_is_pointed_out() {
    let pane = "<body style='margin: 0'><main style='height: 100vh; overflow: auto'><p style='height: 3000px'>";
    for (page, path, doubt) in [
        (pane, "/", "<main> scrolls"),
        ("", "/mistyped", "the page is a 404"),
        (
            "<script>fetch('price.txt?slow')</script>",
            "/",
            "price.txt?slow had not answered within 1s",
        ),
    ] {
        let project = edited_page(page, "s/13/18/", path);
        project.write(CONFIG, "[browser]\nserve = 'serve'\nstep-timeout = '1s'");
        project.write("tests/visual/more/cart.md", "Checkpoint: cart");
        run(&project, "none").exits(0).says(&[doubt, "more/cart.md is not run"]);
        assert_has(first(&project)["notes"].as_str().unwrap(), &[doubt]);
    }
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn pictures_that_needed_a_second_try_are_flaky() {
    let second_call_fails =
        "echo >>$OUT/shots; test $(wc -l <$OUT/shots) != 2 && cp $OUT/a.png $SCREENSHOT_DIR";
    let project = shop_with(&format!("capture = '{second_call_fails}'"));
    let mut picture =
        png::Encoder::new(std::fs::File::create(project.beside("out/a.png")).unwrap(), 1, 1);
    picture.set_color(png::ColorType::Rgb);
    picture.write_header().unwrap().write_image_data(&[1, 2, 3]).unwrap();
    for (flag, code) in [("", 0), ("--fail-on-flaky", 1)] {
        project.sh("rm -f $OUT/shots");
        let ran = project.nvst(&format!("execute visual-tests --agent none --force {flag}"));
        ran.exits(code).says(&["1 passed (1 flaky)"]);
    }
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn both_sides_are_set_up_apart_and_the_bases_set_up_is_kept() {
    let build = "echo built >>$OUT/builds; mkdir -p dist; cp index.html dist";
    let project = shop_with(&format!("setup = '{build}'\nserve = 'cd dist && serve'"));
    project.sh("echo dist >.git/info/exclude; mkdir dist; cp index.html dist");
    run(&project, "none --force").exits(0);
    project.write("index.html", project.read("index.html").replace("$13", "$18"));
    run(&project, "none").exits(1).says(&["The base is set up already", "needs_review"]);
    assert_eq!(project.out("builds").lines().count(), 3);
    assert!(project.read("dist/index.html").contains("$13"));
}
