//! A view shows the whole project, takes every write, and goes away.

use rustix::process::Signal;

use super::*;

/// The content and times of every file and folder, but for nvst's own and git's.
pub fn fingerprint(folder: &std::path::Path) -> Vec<String> {
    use std::os::unix::fs::MetadataExt;
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| entry.file_name() != ".agents");
    let line = |entry: ignore::DirEntry| {
        let meta = entry.metadata().unwrap();
        // No write can leave `ctime` as it was.
        format!(
            "{} {:?} {}.{}",
            entry.path().display(),
            meta.modified(),
            meta.ctime(),
            meta.ctime_nsec()
        )
    };
    // The project's own folder is left out, since `NVST_PROJECT_TMP` is made in it.
    walk.build().flatten().skip(1).map(line).collect()
}

/// Runs `script` as well as the sound check, but only in a view.
fn in_view(script: &str) -> Project {
    let command = format!("if test -f $OUT/real; then {script}; else touch $OUT/real; fi; {SOUND}");
    let project = adding(&[passed(&command, json!([bug()]))]);
    project.write(".gitignore", "build/");
    project.write("build/warm", "cached");
    project.write("deep/er/file", "");
    project
}

#[test]
fn each_run_starts_clean_and_nothing_reaches_the_project() {
    for view in VIEWS {
        let script = "test $(cat build/warm) = cached; test ! -e new; test -f deep/er/file; test -x deep/tool; \
            echo x >absolute; echo x >new; rm -r deep; echo x >deep; git status >/dev/null";
        let project = with_view(in_view(script), view);
        project.sh("ln -s $PWD/build/warm absolute; touch deep/tool; chmod +x deep/tool");
        let project = project.committed();
        let before = fingerprint(&project.root);
        project.run("fake").exits(0).says(&["1 proven"]);
        assert_eq!((fingerprint(&project.root), &proof(&project)["view"]), (before, &json!(view)));
        project.assert_nothing_is_left();
    }
}

#[test]
fn a_copy_follows_the_project_from_one_test_to_the_next() {
    let project = with_view(adding(&[json!({"mutations": [bug()]})]), "copy");
    let check = |number: u8| json!({"description": format!("Case {number}"), "command": format!("test -f $OUT/{number} || {{ touch $OUT/{number}; echo {number} >made; }}; test $(cat made) = {number} && {SOUND}")});
    project.plan(json!([check(1), check(2)]));
    project.run("fake --replay --require-proof").exits(0);
}

#[test]
fn a_signal_during_an_experiment_leaves_nothing() {
    for (view, sent) in VIEWS.iter().flat_map(|view| [(view, Signal::INT), (view, Signal::KILL)]) {
        let project = with_view(in_view(&format!("echo x >build/warm; {HANGS_ONCE}")), view);
        let before = fingerprint(&project.root);
        let child = project.start("execute test-plan --agent fake");
        eventually(|| project.marked("started"));
        let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
        assert!(!mounts.contains(project.root.to_str().unwrap()));
        signal(&child, sent);
        assert_eq!(Ran::from(child).code, (sent == Signal::INT).then_some(130));
        eventually(|| project.processes().is_empty());
        project.assert_nothing_is_left();
        assert_eq!(fingerprint(&project.root), before);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_view_that_outlived_nvst_and_its_worker_goes_with_the_next_run() {
    let kill_both =
        "nvst=$(cut -d' ' -f4 /proc/$PPID/stat); kill -STOP $nvst; kill -9 $PPID $nvst; exit";
    let project = with_view(in_view(kill_both), "copy");
    assert_eq!(project.run("fake").code, None);
    eventually(|| project.processes().is_empty());
    project.sh("ls $TMPDIR/*/view");
    project.run("none").exits(1);
    project.assert_nothing_is_left();
}

#[test]
fn past_the_limit_caches_are_left_out_and_then_the_test_is_unproven() {
    let project = with_view(in_view("test ! -e build/big"), "copy");
    project.write(CONFIG, project.read(CONFIG) + "copy-limit = '100 KiB'");
    project.write("build/big", [0; 200_000]);
    project.write("build/CACHEDIR.TAG", "");
    // A file system that can clone copies nothing, and so has no limit.
    if reflink_copy::reflink(project.root.join("build/big"), project.beside("out/clone")).is_ok() {
        return drop(project.run("fake").exits(0).says(&["without the bug, too"]));
    }
    project.run("fake").exits(0).says(&["1 proven"]);
    project.sh("rm build/CACHEDIR.TAG $OUT/real");
    project.run("none --prove").exits(0).says(&["1 unproven", "copy-limit"]);
}

#[test]
fn a_copy_that_cannot_be_written_leaves_the_test_unproven() {
    let project = with_view(adding(&[passed(SOUND, json!([bug()]))]), "copy");
    project.write("large", vec![1; 3_000_000]);
    let ran = project.shell("ulimit -f 1000; $NVST execute test-plan --agent fake").exits(0);
    if proof(&project)["status"] != "proven" || cfg!(target_os = "linux") {
        ran.says(&["1 unproven", "no copy of the project could be made"]);
    }
    project.assert_nothing_is_left();
}

#[test]
fn a_temporary_folder_that_cannot_be_written_leaves_the_test_unproven() {
    for view in VIEWS {
        let project = with_view(adding(&[passed(SOUND, json!([bug()]))]), view);
        // Unlike a folder's mode, this also stops root.
        let ran = project.env("TMPDIR", "/dev/null/tmp").run("fake").exits(0);
        ran.says(&["1 unproven", "the temporary folder /dev/null/tmp cannot be written"]);
    }
}

#[test]
fn doctor_names_the_view_and_why() {
    assert_has(
        &with_view(adding(&[]), "copy").nvst("doctor").stdout,
        &["copy: the config asks for it"],
    );
}

#[test]
#[ignore = "needs the browsers that .ci/install-tools installs"]
fn a_suite_is_proved_against_an_app_served_from_the_view() {
    let price = json!({"file": "index.html", "old": "$13", "new": "$18"});
    let suite = json!({"name": "Shop", "testCases": [{"id": "price", "steps": [{"action": "navigation", "selector": "/", "assertions": [
        {"type": "visibility", "selector": "//*[contains(text(), '$13')][not(self::script)]", "expected": "true", "timeout": "2s"}]}]}]});
    for view in VIEWS {
        let project =
            Project::with(json!([{"description": "Tea costs $13", "suite": "suite.json"}]));
        project.write("suite.json", suite.to_string());
        project.write("index.html", "<p>Green tea: $13</p>\n");
        let project = answering(project.with_browsers(), &[json!({"mutations": [price]})]);
        project.write(CONFIG, project.read(CONFIG) + "[browser]\nserve = 'serve'");
        let project = with_view(project, view);
        project.run("fake --replay --require-proof").exits(0);
        project.assert_nothing_is_left();
    }
}
