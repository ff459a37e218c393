//! How browsers are run: the `[browser]` table of the config, with flags laid over it.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::Url;

use super::{Brand, Device};
use crate::error::Result;
use crate::text::Timeout;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BrowserConfig {
    pub base_url: Option<BaseUrl>,
    pub serve: Option<String>,
    pub serve_timeout: Option<Timeout>,
    pub browser: Option<Brand>,
    pub device: Option<Device>,
    pub headed: bool,
    pub timeout: Option<Timeout>,
    pub step_timeout: Option<Timeout>,
    pub workers: Option<NonZeroU16>,
    pub retry_on_fail: Option<u32>,
    /// Programs, for browsers that are not in the usual places.
    pub chromium: Option<String>,
    pub firefox: Option<String>,
    pub webkit: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub Url);

impl std::str::FromStr for BaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url =
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "file"));
        url.map(Self).ok_or_else(|| format!("`{text}` is not a URL such as http://localhost:3000"))
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A browser that is installed, and how to use it.
#[derive(Clone, Debug)]
pub struct Settings {
    pub brand: Brand,
    pub program: PathBuf,
    pub device: Device,
    pub headed: bool,
    /// For one attempt.
    pub timeout: Timeout,
    /// For one action or assertion.
    pub step_timeout: Timeout,
    /// CSS selectors of what checkpoints cover up.
    pub masks: Vec<String>,
}

impl BrowserConfig {
    pub fn locate(&self, brand: Brand, root: &Path) -> Result<PathBuf> {
        let chosen = match brand {
            Brand::Chromium => &self.chromium,
            Brand::Firefox => &self.firefox,
            Brand::Webkit => &self.webkit,
        };
        brand.locate(chosen.as_deref(), self.headed, root)
    }

    pub fn settings(&self, root: &Path) -> Result<Settings> {
        let brand = self.browser.unwrap_or(Brand::Chromium);
        Ok(Settings {
            brand,
            program: self.locate(brand, root)?,
            device: self.device.unwrap_or(Device::DESKTOP),
            headed: self.headed,
            timeout: self.timeout.unwrap_or(Timeout::seconds(30)),
            step_timeout: self.step_timeout.unwrap_or(Timeout::seconds(5)),
            masks: Vec::new(),
        })
    }

    pub fn has_site(&self) -> bool {
        self.base_url.is_some() || self.serve.is_some()
    }
}
