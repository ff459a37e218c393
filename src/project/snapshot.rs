//! The content of the project's files at one moment, and the difference between two such moments.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::git::{self, Git};
use super::{own_output, store};
use crate::error::{Error, Result};
use crate::files::write;
use crate::model::Revision;
use crate::process::SCRATCH_PREFIX;
use crate::{console, text};

/// Tools fill these as a side effect, so they count only where git tracks them.
const CACHES: &str = ".git .hg .jj node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache \
    .hypothesis .tox .venv .coverage .nyc_output .cache .eslintcache .parcel-cache .turbo .next \
    .svelte-kit .gradle .DS_Store tsconfig.tsbuildinfo";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    head: Option<Revision>,
    /// A hash for each path from the root.
    files: BTreeMap<String, String>,
    /// Where nvst's own output went.
    #[serde(default)]
    logs: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    New(String),
    Edited(String),
    Gone(String),
    HeadMoved,
}

impl Change {
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::New(path) | Self::Edited(path) | Self::Gone(path) => Some(path),
            Self::HeadMoved => None,
        }
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New(path) => write!(f, "{path} (new)"),
            Self::Edited(path) => write!(f, "{path} (edited)"),
            Self::Gone(path) => write!(f, "{path} (gone)"),
            Self::HeadMoved => f.write_str("git HEAD (moved)"),
        }
    }
}

pub fn describe(changes: &[Change]) -> String {
    text::list(&changes.iter().map(Change::to_string).collect::<Vec<_>>(), 20)
}

/// The error that stops a run.
pub fn changed(changes: &[Change]) -> Error {
    Error::blocked(format!("the project changed during the run: {}", describe(changes)))
        .hint("The edit may be the agent's, a check's or your own; nvst has reverted nothing.")
}

impl Snapshot {
    pub fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        let paths: BTreeSet<_> = earlier.files.keys().chain(self.files.keys()).collect();
        let change = |path: &String| match (earlier.files.get(path), self.files.get(path)) {
            (before, after) if before == after => None,
            _ if earlier.logs.contains(path) || self.logs.contains(path) => None,
            (None, _) => Some(Change::New(path.clone())),
            (_, None) => Some(Change::Gone(path.clone())),
            _ => Some(Change::Edited(path.clone())),
        };
        let moved = (self.head != earlier.head).then_some(Change::HeadMoved);
        paths.into_iter().filter_map(change).chain(moved).collect()
    }

    /// Leaves a file out of any comparison with this snapshot.
    pub fn ignore(&mut self, path: String) {
        self.logs.insert(path);
    }

    /// Runs `write`, and takes in its result. An earlier change to the file still counts.
    pub fn record_own_write(
        &mut self,
        root: &Path,
        path: &Path,
        write: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let hash = || fs::symlink_metadata(path).ok().map(|meta| content_hash(path, &meta));
        let was_unchanged = hash().as_ref() == self.files.get(&key(root, path));
        write()?;
        self.files.extend(hash().filter(|_| was_unchanged).map(|hash| (key(root, path), hash)));
        Ok(())
    }
}

/// Which files count.
pub struct Scope {
    pub root: PathBuf,
    /// Files that count even where they are ignored, such as the plan.
    pub always: Vec<PathBuf>,
    /// Files and folders that nvst itself writes.
    pub never: Vec<PathBuf>,
}

/// Takes snapshots, reading only the files that may have changed since the last one.
pub struct Camera {
    pub(super) scope: Arc<Scope>,
    git: Option<Git>,
    known: HashMap<PathBuf, (Stamp, String)>,
}

/// Changes with a file's content. A program can set the modification time back, but not `ctime`.
type Stamp = (u64, u64, i64, i64);

impl Camera {
    pub async fn new(scope: Scope) -> Result<Self> {
        let mut git = Git::at(&scope.root);
        // A project that the repository around it ignores is treated as having no repository.
        if let Some(outer) = git.as_mut().filter(|_| !scope.root.join(".git").exists())
            && outer.line(&["check-ignore", "--quiet", "."]).await?.is_some()
        {
            git = None;
        }
        Ok(Self { scope: Arc::new(scope), git, known: HashMap::new() })
    }

    pub async fn take(&mut self) -> Result<Snapshot> {
        let (mut head, mut tracked) = (None, None);
        if let Some(git) = &mut self.git {
            head = git.commit("HEAD").await?;
            match git.ask(&["ls-files", "-z"]).await? {
                Ok(listing) => tracked = Some(listing),
                Err(said) => {
                    console::warn(format!(
                        "git fails here, so a new commit would go unnoticed: {said}"
                    ));
                    self.git = None;
                }
            }
        }
        let (scope, mut known) = (self.scope.clone(), std::mem::take(&mut self.known));
        let scan = move || (scan(&scope, tracked.as_deref(), &mut known), known);
        let (snapshot, known) = tokio::task::spawn_blocking(scan).await.expect("a scan finishes");
        self.known = known;
        Ok(Snapshot { head, ..snapshot })
    }
}

fn scan(
    scope: &Scope,
    tracked: Option<&[u8]>,
    known: &mut HashMap<PathBuf, (Stamp, String)>,
) -> Snapshot {
    let walk = ignore::WalkBuilder::new(&scope.root)
        .hidden(false)
        .ignore(false)
        .parents(tracked.is_some())
        .git_global(tracked.is_some())
        .require_git(tracked.is_some())
        .current_dir(&scope.root)
        .filter_entry(|entry| entry.depth() == 0 || !is_cache(entry))
        .build();
    let mut paths: BTreeSet<_> = walk.flatten().map(ignore::DirEntry::into_path).collect();
    paths.extend(git::paths(tracked.unwrap_or_default()).map(|path| scope.root.join(path)));
    paths.retain(|path| !is_ours(scope, path));
    paths.extend(scope.always.iter().cloned());

    let logs = own_output::files();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let mut snapshot = Snapshot::default();
    for path in paths {
        let Some(meta) = fs::symlink_metadata(&path).ok().filter(|meta| !meta.is_dir()) else {
            continue;
        };
        let key = key(&scope.root, &path);
        if logs.contains(&own_output::id(&meta)) {
            snapshot.logs.insert(key);
            continue;
        }
        let stamp = (meta.ino(), meta.size(), meta.ctime(), meta.ctime_nsec());
        let hash = match known.get(&path) {
            Some((seen, hash)) if *seen == stamp => hash.clone(),
            _ => content_hash(&path, &meta),
        };
        // File clocks are coarse: a fresh file could change again under the same stamp.
        if meta.ctime().saturating_add(2) < now.cast_signed() {
            known.insert(path, (stamp, hash.clone()));
        }
        snapshot.files.insert(key, hash);
    }
    snapshot
}

fn key(root: &Path, path: &Path) -> String {
    let path = path.strip_prefix(root).unwrap_or(path);
    path.to_str().map_or_else(|| path.as_os_str().as_bytes().escape_ascii().to_string(), Into::into)
}

fn is_cache(entry: &ignore::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let tagged =
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| entry.path().join(tag).exists());
    text::is_listed(CACHES, &name)
        || name.starts_with(SCRATCH_PREFIX)
        || (entry.file_type().is_some_and(|kind| kind.is_dir()) && tagged())
}

/// Whether nvst itself writes the file.
pub fn is_ours(scope: &Scope, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let inside = path.strip_prefix(&scope.root).unwrap_or(path);
    let is_result = ["_test-results.json", "_test-execution-results.json"]
        .iter()
        .any(|end| name.ends_with(end));
    name.starts_with(write::TEMP_PREFIX)
        || inside.starts_with(store::FOLDER)
        || (is_result && inside.starts_with(".agents/flow"))
        || scope.never.iter().any(|ours| path.starts_with(ours))
}

/// A hash of what a file holds and whether it can be run, or of where a link points.
pub fn content_hash(path: &Path, meta: &Metadata) -> String {
    let mut hasher = Sha256::new();
    let mut feed = || -> io::Result<()> {
        if meta.is_symlink() {
            hasher.update(fs::read_link(path)?.as_os_str().as_bytes());
        } else if meta.is_file() {
            hasher.update([u8::from(meta.mode() & 0o100 != 0)]);
            let (mut file, mut chunk) = (File::open(path)?, [0; 32 * 1024]);
            while let length @ 1.. = file.read(&mut chunk)? {
                hasher.update(&chunk[..length]);
            }
        }
        Ok(())
    };
    if feed().is_err() {
        hasher.update(format!("unreadable {} {}", meta.size(), meta.mtime()));
    }
    text::hex(&hasher.finalize()[..16])
}
