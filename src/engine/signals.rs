//! SIGINT and SIGTERM. Until `listen` is called they end nvst at once, and its workers clean up.

use std::sync::OnceLock;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::error::{Error, Exit, Result};

static RECEIVED: OnceLock<watch::Receiver<Option<Error>>> = OnceLock::new();

pub fn listen() -> Result<()> {
    if RECEIVED.get().is_some() {
        return Ok(());
    }
    let watch_for = |kind| {
        signal(kind).map_err(|cause| Error::blocked(format!("cannot hear signals: {cause}")))
    };
    let mut interrupt = watch_for(SignalKind::interrupt())?;
    let mut terminate = watch_for(SignalKind::terminate())?;
    for number in [libc::SIGINT, libc::SIGTERM] {
        let _ = signal_hook::flag::register(number, crate::console::LEAVING.clone());
    }
    let (sender, receiver) = watch::channel(None);
    RECEIVED.get_or_init(|| receiver);
    tokio::spawn(async move {
        sender.send_replace(Some(tokio::select! {
            _ = interrupt.recv() => Error::new(Exit::Interrupted, "interrupted by SIGINT"),
            _ = terminate.recv() => Error::new(Exit::Terminated, "interrupted by SIGTERM"),
        }));
    });
    Ok(())
}

/// Runs `work`, but drops it if a signal comes first or has come already.
pub async fn or_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(mut receiver) = RECEIVED.get().cloned() else { return work.await };
    let received = async { receiver.wait_for(Option::is_some).await.ok()?.clone() };
    tokio::select! {
        biased;
        Some(error) = received => Err(error),
        result = work => result,
    }
}
