//! The command line of each built-in provider, with the least privilege that works.

use std::path::Path;

use serde_json::{Value, json};

use super::Request;
use crate::error::Result;
use crate::files::{read, write};
use crate::model::Usage;
use crate::process::Spec;

/// Copilot reports tokens in a file. It lies in `tmp`, which is emptied before each call.
const USAGE_FILE: &str = "tmp/.usage.json";

const GEMINI_POLICY: &str = r#"[[rule]]
toolName = [EDIT_TOOLS"web_fetch", "google_web_search", "invoke_agent"]
decision = "deny"
priority = 500
"#;

/// What an agent may do during a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Read, and run commands.
    Shell,
    /// Read, run commands, and edit files.
    Edit,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Shell => "shell",
            Self::Edit => "edit",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Cursor,
}

impl Builtin {
    pub const ALL: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::Opencode, Self::Cursor];

    pub fn name(self) -> &'static str {
        if self == Self::Cursor { "cursor" } else { self.programs()[0] }
    }

    pub(super) fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["claude"],
            Self::Codex => &["codex"],
            Self::Gemini => &["gemini"],
            Self::Copilot => &["copilot"],
            Self::Opencode => &["opencode"],
            // `agent` is the documented name, but other programs could have it too.
            Self::Cursor => &["cursor-agent", "agent"],
        }
    }

    pub(super) fn install_hint(self) -> String {
        let package = match self {
            Self::Claude => "@anthropic-ai/claude-code",
            Self::Codex => "@openai/codex",
            Self::Gemini => "@google/gemini-cli",
            Self::Copilot => "@github/copilot",
            Self::Opencode => "opencode-ai",
            Self::Cursor => return "Install the Cursor CLI: see cursor.com/docs/cli.".into(),
        };
        format!("Install it with `npm install -g {package}`.")
    }

    /// The arguments that ask whether it is signed in, and the command that signs in.
    pub fn sign_in(self) -> Option<([&'static str; 2], &'static str)> {
        match self {
            Self::Claude => Some((["auth", "status"], "claude auth login")),
            Self::Codex => Some((["login", "status"], "codex login")),
            _ => None,
        }
    }

    /// Adds this provider's arguments and variables, and then `extra`.
    pub(super) fn complete(
        self,
        spec: Spec,
        request: &Request<'_>,
        extra: Vec<String>,
        scratch: &Path,
    ) -> Result<Spec> {
        let each = |flag: &str| {
            request.images.iter().map(|path| format!("{flag}={}", path.display())).collect()
        };
        let folder = request.images.first().and_then(|path| path.parent());
        let whole =
            |flag: &str| Vec::from_iter(folder.map(|path| format!("{flag}={}", path.display())));
        let images: Vec<String> = match self {
            Self::Claude => whole("--add-dir"),
            Self::Codex => each("--image"),
            Self::Gemini => whole("--include-directories"),
            Self::Copilot => each("--attachment"),
            Self::Opencode => each("--file"),
            Self::Cursor => Vec::new(),
        };
        let extra = [images, extra].concat();
        Ok(match self {
            Self::Claude => claude(spec, request).args(extra),
            Self::Codex => codex(spec, request).args(extra).args(["-"]),
            Self::Gemini => gemini(spec, request, scratch)?.args(extra),
            Self::Copilot => copilot(spec, request, scratch).args(extra),
            Self::Opencode => opencode(spec, request).args(extra),
            Self::Cursor => cursor(spec, request).args(extra),
        })
    }
}

fn claude(spec: Spec, request: &Request<'_>) -> Spec {
    let tools = match request.access {
        Access::Read => "Read,Glob,Grep",
        Access::Shell => "Bash,Read,Glob,Grep",
        Access::Edit => "Bash,Read,Glob,Grep,Edit,Write",
    };
    // Its default of ten retries takes three minutes, which would turn a 401 into a timeout.
    let retries = std::env::var_os("CLAUDE_CODE_MAX_RETRIES").unwrap_or_else(|| "2".into());
    spec.args(["-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk"])
        .args(["--tools", tools, "--allowedTools", tools])
        .args(["--strict-mcp-config", "--no-session-persistence"])
        .env("CLAUDE_CODE_MAX_RETRIES", retries)
        .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
}

fn codex(spec: Spec, request: &Request<'_>) -> Spec {
    let spec = spec
        .args(["exec", "--json", "--skip-git-repo-check", "--ephemeral"])
        // A login shell would replace the PATH that the check is later run with.
        .args(["-c", "approval_policy=\"never\"", "-c", "allow_login_shell=false"]);
    match request.access {
        Access::Read => spec.args(["--sandbox", "read-only"]),
        // Without the network, tests cannot even use loopback.
        Access::Shell | Access::Edit => spec
            .args(["--sandbox", "workspace-write"])
            .args(["-c", "sandbox_workspace_write.network_access=true"]),
    }
}

fn gemini(spec: Spec, request: &Request<'_>, scratch: &Path) -> Result<Spec> {
    let policy = scratch.join("gemini-policy.toml");
    let edit_tools =
        if request.access == Access::Edit { "" } else { r#""write_file", "replace", "# };
    write::text(&policy, &GEMINI_POLICY.replace("EDIT_TOOLS", edit_tools))?;
    // Its narrower grants refuse `$(...)`, so the shell needs `--yolo`, and the policy then
    // takes the edit tools away. An empty `--prompt` would not start inside another Gemini.
    Ok(spec
        .args(["--output-format", "stream-json", "--skip-trust", "--prompt=Do the task above."])
        .args((request.access != Access::Read).then_some("--yolo"))
        .args(["--policy".as_ref(), policy.as_os_str()]))
}

fn copilot(spec: Spec, request: &Request<'_>, scratch: &Path) -> Spec {
    let spec = spec
        .args(["--output-format", "json", "--allow-all-tools"])
        .args(["--no-ask-user", "--disable-builtin-mcps"])
        .args(["--usage-output-file".as_ref(), scratch.join(USAGE_FILE).as_os_str()]);
    match request.access {
        Access::Read => spec.args(["--available-tools=view,grep,glob"]),
        Access::Shell => spec
            .args(["--allow-all-paths", "--allow-all-urls"])
            .args(["--available-tools=bash,read_bash,stop_bash,view,grep,glob"]),
        Access::Edit => spec.args(["--allow-all-paths", "--allow-all-urls"]).args([
            "--available-tools=bash,read_bash,stop_bash,view,grep,glob,create,edit,apply_patch",
        ]),
    }
}

fn opencode(spec: Spec, request: &Request<'_>) -> Spec {
    let grant = |allowed| if allowed { "allow" } else { "deny" };
    // A permission left to prompt for would end the run with no answer.
    let permissions = json!({
        "edit": grant(request.access == Access::Edit),
        "bash": grant(request.access != Access::Read),
        "webfetch": "deny",
        "task": "deny",
        "external_directory": "allow",
    });
    spec.args(["run", "--format", "json", "--title", "nvst"])
        .env("OPENCODE_PERMISSION", permissions.to_string())
}

fn cursor(spec: Spec, request: &Request<'_>) -> Spec {
    spec.args(["-p", "--output-format", "stream-json", "--trust"])
        .args((request.access != Access::Read).then_some("--force"))
}

pub(super) fn usage_from_file(scratch: &Path) -> Option<Usage> {
    let report: Value =
        serde_json::from_str(&read::optional(&scratch.join(USAGE_FILE)).ok()??).ok()?;
    let models = report["modelMetrics"].as_object()?.values();
    models.fold(None, |sum, model| Usage::sum(sum, super::stream::tokens(&model["usage"])))
}
