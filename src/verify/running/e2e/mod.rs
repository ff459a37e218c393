//! What end-to-end tests need: a config, a scope, an account and a server.

mod scope;
mod server;
mod sign_in;

pub use scope::{scoped, store_preferences};
pub use server::site;
pub use sign_in::require_sign_in;

use super::commands;
use crate::error::Result;
use crate::files::write;
use crate::verify::shared::Profile;
use std::path::Path;

const CONFIG: &str = r#"import { defineConfig, devices } from "@playwright/test";

export default defineConfig({
  testDir: "e2e",
  use: { baseURL: process.env.BASE_URL },
  projects: [
    { name: "chromium", use: devices["Desktop Chrome"] },
    { name: "firefox", use: devices["Desktop Firefox"] },
    { name: "webkit", use: devices["Desktop Safari"] },
    { name: "mobile", use: devices["Pixel 7"] },
  ],
});
"#;

/// Gives a project that has no end-to-end set-up a Playwright config, for a generator to build on.
pub fn ensure_config(profile: &Profile, root: &Path) -> Result<()> {
    let path = root.join("playwright.config.ts");
    if commands::e2e(profile, root).is_some()
        || profile.playwright_config.is_some()
        || path.exists()
    {
        return Ok(());
    }
    write::text(&path, CONFIG)
}
