//! What signing in leaves in a browser, so that other contexts can start with it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::page::{Call, Miss, Page};
use super::script::Op;
use super::suite::Shared;
use crate::config::Brand;
use crate::text::Timeout;

/// The sign-in of each suite to one running app. It is never written to a file.
#[derive(Default)]
pub struct SignIns(RefCell<HashMap<*const Shared, Rc<OnceCell<SignedIn>>>>);

impl SignIns {
    pub fn of(&self, suite: &Rc<Shared>) -> Rc<OnceCell<SignedIn>> {
        self.0.borrow_mut().entry(Rc::as_ptr(suite)).or_default().clone()
    }
}

#[derive(Deserialize)]
pub struct SignedIn {
    #[serde(skip)]
    cookies: Vec<Value>,
    /// Where signing in ended. The storage is this origin's.
    origin: String,
    values: Vec<String>,
}

impl SignedIn {
    pub async fn save(page: &mut Page<'_>, limit: Timeout) -> Result<Self, Miss> {
        let deadline = Instant::now() + limit.0;
        page.frame = None;
        // The request that signs in may still be under way.
        while page.browser.observed().awaited().is_some() && Instant::now() < deadline {
            page.send(None).await?;
        }
        let storage = page
            .until(Call::new(Op::SaveStorage, None, json!({})), Instant::now() + limit.0)
            .await?;
        let storage = Self::deserialize(storage).map_err(|why| Miss::Never(why.to_string()))?;
        Ok(Self { cookies: page.browser.cookies().await?, ..storage })
    }

    pub async fn restore(&self, page: &mut Page<'_>, limit: Timeout) -> Result<(), Miss> {
        // Storage, and in WebKit a cookie too, can be set only from a page of its origin.
        if !self.values.is_empty() || page.browser.brand() == Brand::Webkit {
            let mut store = async |path: &str| {
                page.open(&format!("{}{path}", self.origin), limit).await?;
                let call = Call::new(
                    Op::RestoreStorage,
                    None,
                    json!({"value": self.origin, "values": self.values}),
                );
                page.until(call, Instant::now()).await
            };
            // The first seldom runs any of the app's scripts.
            if store("/robots.txt").await.is_err() {
                store("/").await?;
            }
            let observed = page.browser.observed();
            (observed.uncaught, observed.errors, observed.failed_requests) = Default::default();
        }
        Ok(page.browser.set_cookies(&self.cookies).await?)
    }
}
