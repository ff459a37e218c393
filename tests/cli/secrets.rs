//! Secrets from the environment reach no file, terminal or prompt. All values here are made up.

use crate::support::*;

#[test]
fn every_line_of_a_secret_and_a_urls_password_are_masked() {
    let prints = r#"echo "$DEPLOY_KEY" | sed 's/^/  /'; echo Bearer $TOKEN $SECRET_KEY_BASE $DB_PASS $DB_URL; echo plainword; false"#;
    let project = Project::with(json!([{"command": prints}]))
        .agent("listen")
        .env("DEPLOY_KEY", "-----BEGIN KEY-----\r\nmadeup-line-1\r\nmadeup-line-2\r\n")
        .env("TOKEN", "madeup-token\n")
        .env("SECRET_KEY_BASE", "madeup-base")
        .env("DB_PASS", "madeup-pass")
        .env("DB_URL", "postgres://app:plainword@db/shop");
    let ran =
        project.run("fake").exits(1).says(&["postgres://app:[masked]@db/shop", "| plainword"]);
    assert!(!ran.stderr.contains("madeup"), "{}", ran.stderr);
    project.shell("grep -rlE 'madeup|:plainword' .agents $OUT").exits(1);
}

#[test]
fn a_check_that_is_not_saved_says_so() {
    let project = Project::with(json!(["The driver is set"]))
        .agent("answer passed 'grep -q postgres db.conf'")
        .env("POSTGRES_PASSWORD", "postgres");
    project.write("db.conf", "driver=postgres");
    let ran =
        project.run("fake").exits(0).says(&["the check is not saved, since it holds a secret"]);
    assert!(!ran.stderr.contains("--replay"));
}
