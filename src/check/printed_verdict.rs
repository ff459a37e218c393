//! Recognises programs that print their verdict, and exit 0 whichever it is.

use super::syntax::Simple;
use crate::text::pattern;

/// How to make `simple` exit with its verdict, if it only prints one.
pub fn advice(simple: &Simple) -> Option<&'static str> {
    let after = |flags: &[&str]| simple.args().skip_while(|arg| !flags.contains(arg)).nth(1);
    let (only_prints, advice) = match simple.program() {
        "node" | "bun" | "tsx" => (
            after(&["-e", "--eval"]).is_some_and(javascript_only_prints)
                || after(&["-p", "--print"]).is_some_and(|code| compares(code) && !can_end(code)),
            "its script prints a verdict, and exits 0 on either; use `assert` from node:assert",
        ),
        program if program.starts_with("python") => (
            after(&["-c"]).is_some_and(|code| prints_comparison(code) && !can_end(code)),
            "its script prints a verdict, and exits 0 on either; use `assert`",
        ),
        "jq" => (
            simple.args().any(|arg| compares(arg) && !can_end(arg))
                && !simple.args().any(|arg| pattern!("^(-[a-zA-Z]*e|--exit-status)").is_match(arg)),
            "`jq` exits 0 on `false` unless it has `-e`",
        ),
        _ => return None,
    };
    only_prints.then_some(advice)
}

fn javascript_only_prints(code: &str) -> bool {
    let without_console = code.replace("console.assert", "");
    (without_console != code || prints_comparison(code)) && !can_end(&without_console)
}

fn prints_comparison(code: &str) -> bool {
    let printed = pattern!(r"\b(?:console\.log|print)\(([^;\n]*)").captures_iter(code);
    printed.into_iter().any(|call| compares(&call[1]))
}

fn compares(code: &str) -> bool {
    // Not a rule of `=` signs in a heading.
    pattern!(r#"[\w)\]"'] ?[=!]==? ?[\w(\["'-]"#).is_match(code)
        && !pattern!(r#"^\s*["']=="#).is_match(code)
}

fn can_end(code: &str) -> bool {
    pattern!(r"(?i)assert|expect|throw|raise|exit|reject|error\b").is_match(code)
}
