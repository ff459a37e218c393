//! Real agent CLIs, installed by this project, pointed at a scripted model on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{NVST, Project, Ran, Value, repository, tools};

pub struct Stub {
    server: Child,
    url: String,
}

impl Stub {
    /// Serves `rules`, and logs each request to `$OUT/requests`.
    pub fn start(project: &Project, rules: &Value) -> Self {
        let script = project.beside("out/script.json");
        std::fs::write(&script, rules.to_string()).unwrap();
        let mut server = Command::new(tools().join("conda/bin/python3"))
            .env_clear()
            .arg(repository().join("tests/agent-stub/model_stub.py"))
            .args([script, "--log".into(), project.beside("out/requests")])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut url = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { server, url: url.trim().into() }
    }

    /// A command under which the CLI `agent` talks to this stub with a dummy key.
    pub fn command(&self, project: &Project, agent: &str) -> Command {
        let path = [
            project.beside("bin"),
            tools().join("npm/node_modules/.bin"),
            tools().join("conda/bin"),
        ];
        let mut command = project.command("sh");
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.arg(repository().join("tests/agent-stub/with_agent.sh"));
        command.args([agent, &self.url]).arg(project.beside("home"));
        command
    }

    pub fn nvst(&self, project: &Project, agent: &str, args: &str) -> Ran {
        let mut command = self.command(project, agent);
        command.arg(NVST).args(args.split_whitespace()).args(["--agent", agent]);
        command.output().unwrap().into()
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
