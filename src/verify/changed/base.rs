//! Chooses what the working tree is compared with.

use super::{ChangeSet, Scope};
use crate::error::Result;
use crate::project::{Base, Git};
use crate::{console, text};

/// The change since the first base that applies.
pub async fn choose(
    scope: &Scope,
    named: Option<&str>,
    default: Option<&str>,
) -> Result<ChangeSet> {
    let mut git =
        Git::require(&scope.root, "Name the changed files with --files.")?.opened().await?;
    if !scope.root.join(".git").exists() {
        warn_of_changes_outside(&mut git).await?;
    }
    let base = match named {
        Some(name) => Base::named(&mut git, name).await?,
        None => Base::find(&mut git, default).await?,
    };
    if base.is_a_guess {
        console::warn(
            "no default branch was found, so earlier commits of this branch are not checked; fetch it, or pass --base",
        );
    }
    ChangeSet::since(scope, base.revision, &base.label).await
}

/// For a project in a subfolder, such as a workspace's member.
async fn warn_of_changes_outside(git: &mut Git) -> Result<()> {
    let status = ["status", "--porcelain", "--no-renames", "-z", "--", ":/", ":!."];
    let listing =
        String::from_utf8_lossy(&git.ask(&status).await?.unwrap_or_default()).into_owned();
    let paths: Vec<_> = listing.split('\0').filter_map(|entry| entry.get(3..)).collect();
    if !paths.is_empty() {
        console::warn(format!(
            "changes outside this project are not checked: {}; run from the top of the repository for those",
            text::list(&paths, 5)
        ));
    }
    Ok(())
}
