//! What checkpoints show, in each engine.

use crate::support::*;

/// In each page, a careless picture would not show the price.
fn sees_a_changed_price(browser: &str) {
    let fading = "<svg width=90 height=40><text y=20 opacity=0>$13\
        <animate attributeName=opacity to=1 begin=60s dur=60s fill=freeze /></text></svg>";
    let header = "<div style='position: sticky; top: 0; height: 200px; background: red'></div>";
    let far_frame = "<div style='height: 1500px'></div><iframe></iframe>\
        <script>frames[0].location = `http://127.0.0.1:${location.port}/fading.html`</script>";
    let pages = [
        ("fading.html", fading, None),
        ("framed.html", "<iframe src=fading.html></iframe>", None),
        ("nested.html", "<iframe src=framed.html width=400 height=200></iframe>", None),
        ("sticky.html", &format!("{header}<p style='height: 1500px'>$13</p>"), Some("p")),
        ("far.html", far_frame, None),
    ];
    // WebKit pictures only the viewport.
    let pages = &pages[..if browser == "webkit" { 3 } else { 5 }];
    let project = Project::empty().with_browsers();
    let steps = pages.iter().flat_map(|(name, page, element)| {
        project.write(name, format!("<!doctype html>{page}"));
        [
            json!({"action": "navigation", "selector": name}),
            json!({"action": "checkpoint", "name": name, "selector": element}),
        ]
    });
    let suite = json!({"name": "s", "testCases": [{"id": "a", "steps": Vec::from_iter(steps)}]});
    project.write("tests/visual/a.json", suite.to_string());
    project.write(CONFIG, "[browser]\nstep-timeout = '15s'\ntimeout = '90s'");
    let project = project.committed();
    let flags = format!("--agent none --serve serve --browser {browser} --report json=$OUT/r.json");
    project.shell(&format!("$NVST execute visual-tests --force {flags}")).exits(0);

    pages
        .iter()
        .for_each(|(name, ..)| project.write(name, project.read(name).replace("$13", "$18")));
    project.shell(&format!("$NVST execute visual-tests {flags}")).exits(1);
    let report: Value = serde_json::from_str(&project.out("r.json")).unwrap();
    let statuses = pluck(&report["results"][0]["checkpoints"], "status");
    assert_eq!(statuses, json!(vec!["needs_review"; pages.len()]));
}

/// Both trees are served over one address, with animations of every kind.
fn pictures_an_element(browser: &str) {
    let project = Project::empty().with_browsers();
    let spinner = "<svg width=60 height=60><rect x=15 y=15 width=30 height=30><animateTransform attributeName=transform \
        type=rotate from='0 30 30' to='360 30 30' dur=1.37s repeatCount=indefinite /></rect></svg>";
    let blinking = "R0lGODlhAQABAPAAAP8AAAAA/yH/C05FVFNDQVBFMi4wAwEAAAAh+QQAAwAAACwAAAAAAQABAAACAkQBACH5BAADAAAALAAAAAABAAEAAAICTAEAOw==";
    project.write("inner.html", "<style>@keyframes a { to { rotate: 1turn } } p { animation: a 1s infinite }</style><p>Turn");
    let page = format!(
        "<!doctype html><div id=part>{spinner}<img width=20 src='data:image/gif;base64,{blinking}'><iframe src=inner.html></iframe>\
         <p id=here></p></div><p>$13</p><script>here.textContent = location.href</script>"
    );
    project.write("index.html", &page);
    let steps = json!([{"action": "checkpoint", "name": "part", "selector": "#part"}, {"action": "checkpoint", "name": "all"}]);
    project.write(
        "tests/visual/a.json",
        json!({"name": "s", "testCases": [{"id": "a", "steps": steps}]}).to_string(),
    );
    project.write(CONFIG, "[browser]\nstep-timeout = '15s'\ntimeout = '90s'");
    let project = project.committed();
    project.write("index.html", page.replace("$13", "$18"));
    let flags = format!(
        "--agent none --serve serve --browser {browser} --device 800x600,640x480 --report json=$OUT/r.json"
    );
    project.shell(&format!("$NVST execute visual-tests {flags}")).exits(1);
    let report: Value = serde_json::from_str(&project.out("r.json")).unwrap();
    let checkpoints = &report["results"][0]["checkpoints"];
    assert_eq!(
        pluck(checkpoints, "name"),
        json!(["part@640x480", "all@640x480", "part@800x600", "all@800x600"]),
        "{report}"
    );
    assert_eq!(
        pluck(checkpoints, "status"),
        json!(["passed", "needs_review", "passed", "needs_review"])
    );
}

in_each_browser!(sees_a_changed_price, pictures_an_element);
