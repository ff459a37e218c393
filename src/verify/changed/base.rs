//! Chooses what the working tree is compared with.

use super::{ChangeSet, Scope};
use crate::error::{Error, Result};
use crate::model::Revision;
use crate::project::Git;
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
    let since = async |base: Revision, label: &str| ChangeSet::since(scope, base, label).await;
    if let Some(name) = named {
        return since(git.merge_base(name).await?, &format!("the merge base with {name}")).await;
    }
    let Some(head) = git.commit("HEAD").await? else {
        return since(empty_tree(&mut git).await?, "the empty tree").await;
    };
    let default = default_branch(&mut git, default).await?;
    if default.is_none() && git.commit("HEAD~1").await?.is_some() {
        console::warn(
            "no default branch was found, so earlier commits of this branch are not checked; \
             fetch it, or pass --base",
        );
    }
    if let Some(branch) = default {
        match git.merge_base(&branch).await {
            Ok(base) if base != head => {
                return since(base, &format!("the merge base with {branch}")).await;
            }
            Err(error) if git.is_shallow().await? => return Err(error),
            // A branch that shares no history with it is judged by its last commit too.
            _ => {}
        }
    }
    let uncommitted = since(head, "HEAD").await?;
    if !uncommitted.files.is_empty() {
        return Ok(uncommitted);
    }
    match git.commit("HEAD~1").await? {
        Some(parent) => since(parent, "HEAD~1").await,
        None if names_a_parent(&mut git).await? => {
            Err(Error::invalid("this shallow clone lacks the commit before HEAD")
                .hint("Fetch it with `git fetch --deepen 1`."))
        }
        None => since(empty_tree(&mut git).await?, "the empty tree").await,
    }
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

async fn names_a_parent(git: &mut Git) -> Result<bool> {
    let commit = git.must(&["cat-file", "commit", "HEAD"]).await?;
    Ok(commit.split(|byte| *byte == b'\n').nth(1).is_some_and(|line| line.starts_with(b"parent ")))
}

async fn empty_tree(git: &mut Git) -> Result<Revision> {
    let hash = git.must(&["hash-object", "-t", "tree", "/dev/null"]).await?;
    Ok(Revision(String::from_utf8_lossy(&hash).trim().into()))
}

async fn default_branch(git: &mut Git, named: Option<&str>) -> Result<Option<String>> {
    if let Some(named) = named {
        return Ok(git.branch(named).await?.map(|_| named.into()));
    }
    let refs = [
        "refs/remotes/origin/HEAD",
        "refs/heads/main",
        "refs/heads/master",
        "refs/remotes/origin/main",
        "refs/remotes/origin/master",
        "refs/heads/develop",
        "refs/heads/trunk",
    ];
    let listing = git
        .line(&[&["for-each-ref", "--format=%(refname) %(symref)"][..], &refs].concat())
        .await?
        .unwrap_or_default();
    let line = refs
        .iter()
        .find_map(|name| listing.lines().find(|line| line.split(' ').next() == Some(name)));
    let name = line.and_then(|line| line.split_whitespace().last());
    Ok(name.map(|name| {
        name.trim_start_matches("refs/heads/").trim_start_matches("refs/remotes/origin/").into()
    }))
}
