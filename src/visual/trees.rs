//! The two trees: what differs between them, and the worktree that holds the base.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::{read, write};
use crate::model::Commits;
use crate::project::Project;
use crate::project::git::{self, Git};
use crate::project::store::Store;
use crate::text::{self, pattern};
use crate::{console, process};

const PREFIX: &str = "nvst-base-";
const NO_HOOKS: &str = "core.hooksPath=/dev/null";

pub struct Trees {
    pub commits: Commits,
    /// The repository's top folder, which may be above the project's.
    top: PathBuf,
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
            top,
        })
    }

    /// Checks out the base, and returns the project's folder in it.
    pub async fn add_worktree(&self, project: &Project) -> Result<PathBuf> {
        // Outside the project, where no file watcher, test runner or workspace would take it in.
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir();
        let path =
            folder.map_err(|cause| Error::cannot_write(&std::env::temp_dir(), &cause))?.keep();
        write::text(&note(project), &path.to_string_lossy())?;
        let (to, base) = (path.to_string_lossy(), &self.commits.base.0);
        let add = ["-c", NO_HOOKS, "worktree", "add", "--quiet", "--detach", &to, base];
        Git::require(&self.top, "")?.must(&add).await?;
        add_submodules(&self.top, &path).await?;
        Ok(path.join(project.root.strip_prefix(&self.top).unwrap_or(Path::new(""))))
    }
}

/// Fills in the base's submodules from the user's own copies, which needs no network.
async fn add_submodules(own: &Path, base: &Path) -> Result<()> {
    let mut trees = vec![(own.to_owned(), base.to_owned())];
    while let Some((own, base)) = trees.pop() {
        if !base.join(".gitmodules").exists() {
            continue;
        }
        let mut git = Git::require(&base, "")?;
        let listing = git.must(&["ls-files", "--stage", "-z"]).await?;
        for entry in String::from_utf8_lossy(&listing).split('\0') {
            let Some(link) = pattern!(r"(?s)^160000 (\w+) 0\t(.+)").captures(entry) else {
                continue;
            };
            let (from, to) = (own.join(&link[2]), base.join(&link[2]));
            let [source, target] = [&from, &to].map(|path| path.to_string_lossy().into_owned());
            let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--", &source, &target];
            let check_out = ["-C", &target, "-c", NO_HOOKS, "checkout", "--quiet", &link[1]];
            if git.line(&clone).await?.is_some() && git.line(&check_out).await?.is_some() {
                trees.push((from, to));
            } else {
                // So that `setup` can fetch it.
                write::remove_tree(&to);
                let name = text::path(&from);
                console::warn(format!(
                    "the base lacks the submodule {name}: its commit is not here"
                ));
            }
        }
    }
    Ok(())
}

/// Names the worktree for as long as it is ours to remove, so that a killed run's is found.
fn note(project: &Project) -> PathBuf {
    Store::of(project).path().join("base-worktree")
}

/// Removes this run's worktree or a killed one's, or leaves it to the user for good.
pub async fn clean_up(project: &Project, keep: bool) -> Result<()> {
    let is_ours = |path: &String| {
        Path::new(path).file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    };
    let Some(path) = read::optional(&note(project))?.filter(is_ours) else { return Ok(()) };
    if keep {
        console::say(format_args!(
            "The base worktree is kept. Remove it with: git worktree remove --force {}",
            text::shell_word(&path)
        ));
    } else {
        // A server that is still shutting down could write into it again.
        process::settle().await;
        write::remove_tree(path.as_ref());
        if let Some(mut git) = Git::at(&project.root) {
            git.line(&["worktree", "remove", "--force", "--force", &path]).await?;
        }
    }
    write::discard(&note(project));
    Ok(())
}
