//! Globs, and the fixed classes of files.

use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::text::pattern;

/// A glob over whole paths. One with no slash matches the file's name at any depth.
pub fn glob(text: &str) -> Result<Glob, String> {
    if text.starts_with('!') || pattern!(r"[?*+@!]\(").is_match(text) {
        return Err("extglobs and a leading `!` are not supported; list each case".into());
    }
    let whole = if text.contains('/') { text.to_owned() } else { format!("**/{text}") };
    GlobBuilder::new(&whole)
        .literal_separator(true)
        .empty_alternates(true)
        .build()
        .map_err(|why| why.kind().to_string())
}

fn set(globs: &str) -> GlobSet {
    GlobSet::new(globs.split_whitespace().map(|text| glob(text).expect("a valid glob")))
        .expect("valid globs")
}

pub fn is_test(path: &str) -> bool {
    static TESTS: LazyLock<GlobSet> =
        LazyLock::new(|| set("*.{test,spec}.{ts,tsx,js,jsx,mjs,cjs} *_test.go **/__tests__/**"));
    TESTS.is_match(path)
}

pub fn is_never_e2e(path: &str) -> bool {
    static OTHERS: LazyLock<GlobSet> = LazyLock::new(|| {
        set("*.d.ts *.md README* docs/** .eslintrc* .prettierrc* tsconfig*.json .gitignore \
             **/.github/** *.lock package-lock.json pnpm-lock.yaml")
    });
    is_test(path) || OTHERS.is_match(path)
}

/// Tests in any language, wherever they are kept.
pub fn looks_like_test(path: &str) -> bool {
    is_test(path)
        || pattern!(r"(^|/)(tests?|e2e|spec)/|(^|/)test_[^/]*$|_(test|spec)\.[a-z]+$|\.snap$")
            .is_match(path)
}

/// What starts a test, in the usual frameworks.
pub fn test_definition() -> &'static regex::Regex {
    pattern!(
        r#"(?mx) ^[\ \t]* (?:
            (?:async\ )? def\ test\w*
          | (?:Deno\.)? (?:it|test|specify) (?:\.\w+)* \s* [(\ ] \s* ["'`\[] [^"'`\n]*
          | func\ (?:Test|Example|Fuzz)\w*
          | \#\[ (?:\w+::)* (?:rs)?test \b | @Test\b | \[(?:Fact|Theory|Test)\] )"#
    )
}
