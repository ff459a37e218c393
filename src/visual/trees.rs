//! The two trees: their commits, and what differs between them.

use std::path::PathBuf;

use crate::error::Result;
use crate::model::Commits;
use crate::project::{Git, Project, git};
use crate::text;

pub struct Trees {
    pub commits: Commits,

    /// Whole paths: committed, uncommitted and untracked, anywhere in the repository.
    pub changed: Vec<PathBuf>,
    /// Commit subjects and sizes, for the agent.
    pub summary: String,
}

impl Trees {
    pub async fn find(project: &Project, base_branch: &str) -> Result<Self> {
        let top = Git::require(&project.root, "Visual tests compare with a commit.")?.top().await?;
        let mut git = Git::require(&top, "")?;
        let base = git.merge_base(base_branch).await?;
        let current = git.commit("HEAD").await?.unwrap_or_default();
        let mut listing =
            git.must(&["diff", "--name-only", "--no-renames", "-z", &base.0, "--"]).await?;
        listing.extend(git.must(&["ls-files", "--others", "--exclude-standard", "-z"]).await?);
        let changed: Vec<_> = git::paths(&listing).collect();

        let subjects = git.line(&["log", "--format=%s", "-20", &format!("{base}..HEAD")]).await?;
        let names: Vec<_> = changed.iter().map(|path| path.to_string_lossy()).collect();
        Ok(Self {
            summary: format!(
                "Commits:\n{}\n\nFiles: {}",
                subjects.unwrap_or_default(),
                text::list(&names, 40)
            ),
            commits: Commits { base_branch: base_branch.into(), base, current },
            changed: changed.iter().map(|path| top.join(path)).collect(),
        })
    }
}
