//! What end-to-end tests need: a config, a scope, an account and a server.

mod scope;
mod server;
mod sign_in;

pub use scope::{BrowserScope, DeviceScope, scoped, store_preferences};
pub use server::site;
pub use sign_in::require_sign_in;

use super::{Context, commands};
use crate::error::Result;
use crate::files::write;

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
pub fn ensure_config(context: &Context<'_>) -> Result<()> {
    let path = context.root().join("playwright.config.ts");
    if commands::e2e(context).is_some()
        || context.profile.playwright_config.is_some()
        || path.exists()
    {
        return Ok(());
    }
    write::text(&path, CONFIG)
}
