//! The browsers that nvst can drive, and where they are found. It never downloads one.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::process;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Brand {
    Chromium,
    Firefox,
    Webkit,
}

impl Display for Brand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Brand {
    pub const ALL: [Self; 3] = [Self::Chromium, Self::Firefox, Self::Webkit];

    fn programs(self) -> &'static [&'static str] {
        match self {
            // The headless shell opens a page several times as fast as the full browser.
            Self::Chromium => &[
                "chromium-headless-shell",
                "chrome-headless-shell",
                "chromium",
                "chromium-browser",
                "google-chrome",
                "google-chrome-stable",
                "/Applications/Chromium.app/Contents/MacOS/Chromium",
                "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
            ],
            Self::Firefox => {
                &["firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"]
            }
            Self::Webkit => &["WebKitWebDriver", "safaridriver"],
        }
    }

    pub fn locate(self, chosen: Option<&str>, headed: bool, root: &Path) -> Result<PathBuf> {
        let usual =
            self.programs().iter().copied().filter(|name| !(headed && name.contains("headless")));
        let names: Vec<_> = chosen.map_or_else(|| usual.collect(), |program| vec![program]);
        let packages = match self {
            Self::Chromium if headed => "chromium",
            Self::Chromium => "chromium-headless-shell",
            Self::Firefox => "firefox-esr",
            Self::Webkit => "webkit2gtk-driver xvfb",
        };
        names.iter().find_map(|name| process::find(name, root)).ok_or_else(|| {
            Error::blocked(format!("{self} is not installed: no program `{}`", names[0])).hint(
                format!(
                    "Install it (on Debian: `apt-get install {packages}`), or give its path as \
                 `{self}` under [browser] in .agents/nvst.toml."
                ),
            )
        })
    }
}
