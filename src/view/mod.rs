//! A throwaway view of the project, in which a command can do anything to its files.

mod build_folders;
mod copy;
mod mirror;
mod overlay;
mod repoint;

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::sync::OnceCell;

use crate::config::{ProofConfig, ViewChoice};
use crate::error::Result;
use crate::files::{read, write};
use crate::model::ViewKind;
use crate::process::{Fault, Overlay, SCRATCH_PREFIX, Worker};
use crate::project::{Project, RunFolder, git};
use build_folders::BuildFolders;
use repoint::Repoint;

/// A file in a run's folder that lists its views, in case nvst and its workers are all killed.
const LIST: &str = "views";

/// What all the views of one command have in common.
pub struct Views {
    pub root: PathBuf,
    /// The top of the repository, all of which a view covers.
    pub top: PathBuf,
    config: ProofConfig,
    chosen: OnceCell<Choice>,
    made: RefCell<Vec<PathBuf>>,
}

/// The kind of view that this machine gets.
pub struct Choice {
    pub kind: ViewKind,
    /// Why overlays do not work here, if that was tried.
    pub no_overlay: Option<String>,
    build_folders: BuildFolders,
}

/// What a worker keeps of its view from one run to the next.
#[derive(Default)]
pub struct View {
    copy: Option<copy::Copy>,
}

/// A file of the project as a view shows it. With no content, it is deleted.
#[derive(Clone)]
pub struct Edit {
    pub path: PathBuf,
    pub content: Option<Vec<u8>>,
}

/// How to run a command in a view.
#[derive(Default)]
pub struct Place {
    pub dir: PathBuf,
    pub env: Vec<(String, OsString)>,
    pub overlays: Vec<Overlay>,
    /// Build caches were left out, so a run may take much longer than it does in the project.
    pub is_cold: bool,
    repoint: Repoint,
}

impl Place {
    /// `command`, with any path to the project leading into the view.
    pub fn command(&self, command: &str) -> String {
        String::from_utf8_lossy(&self.repoint.text(command.as_bytes())).into_owned()
    }

    pub fn env(&self) -> Vec<(&str, OsString)> {
        let own = self.env.iter().map(|(name, value)| (&**name, value.clone()));
        // A linked worktree keeps its index outside the view, and `git status` would rewrite it.
        own.chain([("GIT_OPTIONAL_LOCKS", "0".into())]).collect()
    }
}

impl Views {
    pub fn of(project: &Project) -> Self {
        let root = project.root.clone();
        let top = git::folders_to_top(&root).last().unwrap_or(&root).to_owned();
        let (chosen, made) = Default::default();
        Self { root, top, config: project.config.proof, chosen, made }
    }

    /// Finds out, the first time, which kind of view works.
    pub async fn choice(&self, worker: &mut Worker) -> Result<&Choice, Fault> {
        let choose = async || {
            let build_folders = BuildFolders::find(&self.root, &self.top);
            let no_overlay = match self.config.view {
                ViewChoice::Copy => None,
                _ => overlay::obstacle(worker, &self.covered(&build_folders)).await?,
            };
            let kind = match (self.config.view, &no_overlay) {
                (ViewChoice::Overlay, _) | (ViewChoice::Auto, None) => ViewKind::Overlay,
                _ => ViewKind::Copy,
            };
            Ok(Choice { kind, no_overlay, build_folders })
        };
        self.chosen.get_or_try_init(choose).await
    }

    fn covered(&self, build_folders: &BuildFolders) -> Vec<PathBuf> {
        [&self.top].into_iter().chain(&build_folders.outside).cloned().collect()
    }

    /// Why `command` could write a mutated build to where no view reaches, if it could.
    pub fn escape(&self, command: &str) -> Option<String> {
        build_folders::named_outside(command)
    }

    /// Makes the worker's view show the project with `edits` and no other change, or says why it
    /// cannot.
    pub async fn prepare(
        &self,
        (view, worker): (&mut View, &mut Worker),
        folder: &RunFolder,
        edits: &[Edit],
    ) -> Result<Result<Place, String>, Fault> {
        let choice = self.choice(worker).await?;
        let (scratch, covered) =
            (worker.scratch()?.to_owned(), self.covered(&choice.build_folders));
        self.list(folder, &scratch)?;
        let home = scratch.join("view");
        let temporary = std::path::absolute(std::env::temp_dir()).unwrap_or_default();
        let place = match (choice.kind, &choice.no_overlay) {
            // The spare folder that the worker has instead may be held in memory.
            _ if !scratch.starts_with(&temporary) => Err(io::Error::other(format!(
                "the temporary folder {} cannot be written; TMPDIR chooses it",
                temporary.display()
            ))),
            (ViewKind::Overlay, Some(why)) => Err(io::Error::other(why.clone())),
            (ViewKind::Overlay, None) => overlay::prepare(&home, &covered, edits)
                .map(|overlays| Place { dir: self.root.clone(), overlays, ..Place::default() }),
            (ViewKind::Copy, _) => {
                let kept = view.copy.take().filter(|copy| copy.home == home);
                let copy =
                    kept.unwrap_or_else(|| copy::Copy::new(home, covered, self.config.copy_limit));
                copy.reset(edits.to_vec())
                    .await
                    .map(|copy| view.copy.insert(copy).place(&self.root, &choice.build_folders))
            }
        };
        Ok(place
            .map_err(|cause| format!("no {} of the project could be made: {cause}", choice.kind)))
    }

    fn list(&self, folder: &RunFolder, scratch: &Path) -> Result<()> {
        let mut made = self.made.borrow_mut();
        if made.iter().any(|known| known == scratch) {
            return Ok(());
        }
        made.push(scratch.into());
        folder
            .keep(
                LIST,
                serde_json::json!(Vec::from_iter(made.iter().map(|path| path.to_str())))
                    .to_string()
                    .as_bytes(),
            )
            .map(drop)
    }
}

impl View {
    /// Says that the project may have changed since the view was last used.
    pub fn outdate(&mut self) {
        self.copy.iter_mut().for_each(|copy| copy.is_outdated = true);
    }
}

/// Removes the views that killed runs left behind, an earlier part of this run included.
pub fn sweep(folder: &RunFolder) {
    for list in folder.others_with(LIST).iter().chain([&folder.path]).map(|run| run.join(LIST)) {
        let paths =
            read::lossy(&list).and_then(|text| serde_json::from_str::<Vec<PathBuf>>(&text).ok());
        let is_ours = |path: &&PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH_PREFIX))
        };
        paths.iter().flatten().filter(is_ours).for_each(|path| write::remove_tree(path));
        write::discard(&list);
    }
}

/// Writes `content` to `to`, as a file like `original` but later, so that build tools notice it.
fn write_edit(original: &Path, to: &Path, content: &[u8]) -> io::Result<()> {
    let meta = fs::metadata(original)?;
    let mut file = File::create_new(to)?;
    file.write_all(content)?;
    file.set_permissions(meta.permissions())?;
    // Python's cache compares whole seconds.
    file.set_modified(SystemTime::now().max(meta.modified()? + Duration::from_secs(1)))
}
