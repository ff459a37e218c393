//! Looks at a report in a real browser, through a tool other than the one under test.

use std::process::Command;

use super::{Project, Ran, Value, tools};

impl Project {
    /// The Node that this project installed, able to load the installed packages.
    pub fn node(&self) -> Command {
        let mut node = self.command(tools().join("conda/bin/node"));
        node.env("PATH", "/usr/bin:/bin").env("NODE_PATH", tools().join("npm/node_modules"));
        node
    }

    /// Opens a file on a phone-sized screen, and returns what `script` does with the Playwright `page`.
    /// A script error or a request for anything but the file itself fails the test.
    pub fn inspect(&self, path: &str, script: &str) -> Value {
        let program = format!(
            r#"(async () => {{
                const [executablePath, file] = process.argv.slice(1);
                const browser = await require("@playwright/test").chromium.launch({{ executablePath }});
                const page = await browser.newPage({{ viewport: {{ width: 375, height: 700 }} }});
                const fail = (what) => {{ console.error(what); process.exitCode = 1; }};
                page.on("pageerror", fail).on("console", (message) => fail(message.text()));
                page.on("request", (request) => request.url().endsWith(file) || fail(request.url()));
                await page.goto("file://" + file);
                console.log(JSON.stringify(await (async () => {{ {script} }})()));
                await browser.close();
            }})()"#
        );
        let mut node = self.node();
        node.args(["-e", &program]).arg(which::which("chromium-headless-shell").unwrap());
        let ran = Ran::from(node.arg(self.root.join(path)).output().unwrap()).exits(0);
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

impl Project {
    /// Puts the browsers, and a program `serve` for the working directory, on the project's PATH.
    pub fn with_browsers(self) -> Self {
        for program in ["chromium-headless-shell", "firefox-esr", "WebKitWebDriver", "Xvfb"] {
            self.link(&which::which(program).unwrap());
        }
        self.link(&tools().join("conda/bin/python3"));
        self.program(
            "serve",
            &format!("exec python3 -B '{}/tests/fixtures/serve.py'", super::repository().display()),
        );
        self
    }

    /// Copies in the content of one of the repository's folders.
    pub fn with_files(self, folder: &str) -> Self {
        self.sh(&format!("cp -r '{}/{folder}/.' .", super::repository().display()));
        self
    }
}

/// Makes three tests of each function that takes a browser's name.
macro_rules! in_each_browser {
    ($($test:ident),+) => {$(
        mod $test {
            $crate::support::in_each_browser!(@ $test: chromium, firefox, webkit);
        }
    )+};
    (@ $test:ident: $($browser:ident),+) => {$(
        #[test]
        #[ignore = "needs the browsers that .ci/install-tools installs"]
        fn $browser() {
            super::$test(stringify!($browser));
        }
    )+};
}

pub(crate) use in_each_browser;
