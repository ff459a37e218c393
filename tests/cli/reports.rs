//! JUnit, Markdown and HTML reports, and `nvst report`.

use rustix::process::Signal;

use crate::support::*;

const ALL: &str =
    "--report junit=r.xml --report html=r.html --report markdown=r.md --report json=r.json";

/// A run whose plan, check output and agent notes all hold markup that reports must escape.
fn hostile_run() -> Project {
    let markup =
        "</pre><script>document.title='owned'</script> ]]> & | `x` [a](http://a.test) @team";
    let prints = r"printf '\033[31mred\0\377\357\277\276 ]]> <script>alert(1)</script>\n````\n\033]0;open\n\tlater\n'; exit 1";
    let project = Project::with(json!([
        {"id": "<b>\"1\"", "description": format!("{markup}\u{1b}[2J\u{ffff}"), "command": prints, "correlatedRequirements": [markup]},
        {"id": "FLAKY", "description": markup, "command": "test $NVST_ATTEMPT = 2"},
        {"id": "FINE", "command": "echo needle"},
        {"id": "LEFT", "command": "true"},
    ]))
    .agent("echo '<img src=x onerror=alert(1)>'");
    project.run(&format!("fake --retry-on-fail 1 --only <b>\"1\",FLAKY,FINE {ALL}")).exits(1);
    project
}

#[test]
fn junit_has_one_case_for_each_test_with_reruns_flakes_and_skips() {
    let xml = hostile_run().read("r.xml");
    for (element, count) in [
        ("<testcase ", 4),
        ("<failure ", 1),
        ("<rerunFailure ", 1),
        ("<flakyFailure ", 1),
        ("<skipped ", 1),
    ] {
        assert_eq!(xml.matches(element).count(), count, "{element} in {xml}");
    }
    assert_has(&xml, &[r#"tests="4" failures="1" errors="0" skipped="1""#, "\tlater"]);
    assert!(
        !xml.contains(['\0', '\u{1b}', '\u{fffe}', '\u{ffff}'])
            && !xml.contains("]]>")
            && !xml.contains("<script")
    );
}

#[test]
#[ignore = "needs xmllint and a JUnit schema, which .ci/install-tools installs"]
fn junit_fits_a_published_schema_whatever_tests_print() {
    let flood = Project::with(json!(["head -c 1000000000 /dev/zero | tr '\\0' '<'; exit 1"]));
    flood.run(&format!("none --timeout 10m {ALL}")).exits(1);
    for project in [hostile_run(), flood] {
        project.link(&which::which("xmllint").unwrap());
        project.sh(&format!("xmllint --noout --schema '{}/junit-10.xsd' r.xml", tools().display()));
    }
}

#[test]
fn markdown_shows_hostile_text_as_text() {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    let markdown = hostile_run().read("r.md");
    let (mut text, mut cells) = (String::new(), 0);
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Text(piece) => text += &piece,
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Html(html) => assert!(html.contains("details>"), "{html}"),
            Event::Code(code) => {
                assert!(code.starts_with(PLAN) || code.starts_with("nvst "), "{code}")
            }
            Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?}")
            }
            _ => {}
        }
    }
    assert_has(&text, &["Failed", "]]> & | `x` [a]", "later", "flaky"]);
    assert!(cells == 12 && !text.contains("@team"));
}

#[test]
fn markdown_stays_within_a_comments_limit() {
    let project = Project::with(json!(vec!["seq -f '%0100g' 50; exit 1"; 60]));
    project.run("none --workers 2 --report markdown=r.md").exits(1);
    assert!(project.read("r.md").len() < 65_000);
    assert_has(&project.read("r.md"), &["more in the full report"]);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/install-tools installs"]
fn the_html_report_filters_searches_and_stays_inert_on_a_phone() {
    let project = hostile_run();
    let seen = project.inspect(
        "r.html",
        r##"const shown = () => page.locator(".test:visible .what b").allTextContents();
        const seen = { all: await shown() };
        await page.click("[data-filter=flaky]");
        seen.flaky = await shown();
        await page.fill("#search", "NEEDLE");
        seen.none = await page.isVisible("#nothing");
        await page.click("[data-filter='']");
        seen.found = await shown();
        await page.click(".links a");
        seen.linked = await shown();
        seen.title = await page.title();
        seen.elements = await page.locator("main script, main img").count();
        seen.overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
        return seen;"##,
    );
    let all = json!(["<b>\"1\"", "FLAKY", "FINE", "LEFT"]);
    let expected = json!({
        "all": all, "flaky": ["FLAKY"], "none": true, "found": ["FINE"], "linked": all,
        "title": "Failed: Test plan it_000001", "elements": 0, "overflows": false,
    });
    assert_eq!(seen, expected);
}

#[test]
fn every_run_keeps_all_reports_and_report_shows_them() {
    let project = Project::with(json!(["echo wrong; exit 1"]));
    project.nvst("report").exits(1).says(&["nothing has been run"]);
    project.run("none").exits(1);
    let first = project.results()["runId"].as_str().unwrap().to_owned();
    let folder = format!(".agents/nvst/runs/{first}");
    assert_has(
        &project.sh(&format!("ls {folder}")),
        &["report.html", "report.json", "report.md", "report.xml"],
    );
    assert_eq!(project.read(&format!("{folder}/report.json")), project.read(RESULTS));

    project.plan(json!(["true"]));
    project.run("none").exits(0);
    project.nvst("report").exits(0).says(&["Passed"]);
    for opener in ["xdg-open", "open"] {
        project.program(opener, "echo $1 >$OUT/opened");
    }
    let ran = project.nvst(&format!("report {} --open", &first[16..])).exits(0).says(&["| wrong"]);
    assert_eq!(ran.stdout, format!("{folder}/report.html\n"));
    eventually(|| project.out("opened").ends_with(&ran.stdout));
    project.nvst("report 2").exits(1).says(&["fits 2 runs"]);
}

#[test]
fn a_signal_still_gives_reports_and_a_kill_leaves_no_earlier_green_one() {
    for sent in [Signal::TERM, Signal::KILL] {
        let project = Project::with(json!(["true"]));
        project.run(&format!("none {ALL}")).exits(0);
        project.plan(json!(["true", "touch $OUT/started; sleep 300", "true"]));
        let child = project.start(&format!("execute test-plan --agent none {ALL}"));
        eventually(|| project.beside("out/started").exists());
        signal(&child, sent);
        let ran = Ran::from(child);
        if sent == Signal::TERM {
            ran.exits(143);
            assert_eq!(
                project.read("r.xml").matches(r#"<skipped message="interrupted""#).count(),
                2
            );
            assert_has(&project.read("r.html"), &["<title>Interrupted"]);
        } else {
            assert!(!project.exists("r.xml") && !project.exists("r.json"));
            let page = project.nvst("report").exits(0).says(&["Unfinished", "1 passed"]).stdout;
            assert_has(&project.read(page.trim()), &["<title>Unfinished"]);
        }
    }
}

#[test]
fn a_report_that_cannot_be_written_is_found_before_the_tests_where_possible() {
    let project = Project::with(json!(["rm -r out; touch out"]));
    project.write("file", "");
    for path in ["file/r.xml", ".agents"] {
        project
            .run(&format!("none --report junit={path}"))
            .exits(3)
            .logs(&[])
            .says(&["cannot write", path]);
    }
    project.run("none --report junit=r --report html=r").exits(2);
    project.run(&format!("none --report json={PLAN}")).exits(2);
    project.run("none --report pdf=r").exits(2);
    assert!(!project.exists(RESULTS));

    project
        .run("none --report junit=out/r.xml")
        .exits(3)
        .logs(&["1.1 passed"])
        .says(&["cannot write out/r.xml"]);
    assert_eq!(project.results()["exitCode"], 3);
}

#[test]
fn the_configs_reports_start_from_the_root_and_give_way_to_flags() {
    let project = Project::with(json!(["true"]));
    project.write(CONFIG, "report = ['junit=out/a.xml', 'html=out/a.html']");
    project.sh("mkdir sub && cd sub && $NVST execute test-plan --agent none --report html=b.html");
    assert_eq!(project.sh("ls out sub"), "out:\na.xml\n\nsub:\nb.html\n");
}

#[test]
fn colour_is_off_unless_asked_for_or_on_a_terminal() {
    let project = Project::with(json!(["true"]));
    assert!(!project.run("none").stderr.contains('\u{1b}'));
    project.run("none --color always").logs(&["1.1 passed"]).says(&["\u{1b}["]);
}

#[test]
fn a_report_to_an_open_stream_does_not_replace_the_file_behind_it() {
    let project = Project::with(json!(["true"]));
    let log = project
        .sh("$NVST execute test-plan --agent none --report markdown=/dev/stdout >log; cat log");
    assert_has(&log, &["outcome=passed\n## "]);
}
