//! A bare copy of a repository, for questions that no run asks: what is new, what changed, what a file says.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    process::{Output, Stdio},
    sync::{Arc, Mutex, PoisonError},
};

use lockhouse_domain::{
    sha256_hex,
    text::{shortened, without_bom},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Child,
    sync::OwnedMutexGuard,
};

use super::{Answer, LONGEST_COMMAND, check, command, explain, failure, write_home};
use crate::{
    Failure, Source, blocking,
    checks::local_path,
    folder::{create_private, remove_all},
    is_commit_id,
    sandbox::{Isolation, Policy, Sandbox},
};

const LARGEST_FILE: usize = 4 << 20;
const MOST_BYTES: usize = 64 << 20;
const SYMBOLIC_LINK: &str = "120000";

/// Gives each repository's copy to one caller at a time.
#[derive(Debug, Clone, Default)]
pub(crate) struct Turns(Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>>);

/// Others who want the same repository wait until it is dropped.
pub struct Mirror(Arc<Open>);

struct Open {
    source: Source,
    home: PathBuf,
    bare: PathBuf,
    sandbox: Sandbox,
    _turn: OwnedMutexGuard<()>,
}

impl Drop for Open {
    fn drop(&mut self) {
        remove_all(&self.home).ok();
    }
}

#[derive(Debug, Default)]
pub struct Heads {
    default: Option<String>,
    branches: BTreeMap<String, String>,
}

impl Heads {
    /// From the lines of `git ls-remote --symref`.
    pub(crate) fn read(listed: &[u8]) -> Self {
        let mut heads = Self::default();
        for (value, name) in String::from_utf8_lossy(listed).lines().filter_map(|line| line.split_once('\t')) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(default), _) if name == "HEAD" => heads.default = Some(default.to_owned()),
                (None, Some(branch)) if is_commit_id(value) => {
                    drop(heads.branches.insert(branch.to_owned(), value.to_owned()))
                }
                _ => {}
            }
        }
        heads
    }

    /// Each with its newest commit.
    pub fn branches(&self) -> impl Iterator<Item = (&str, &str)> {
        self.branches.iter().map(|(name, commit)| (name.as_str(), commit.as_str()))
    }

    /// The name and newest commit of a branch, or with `None` of the default one.
    pub fn of(&self, branch: Option<&str>) -> Option<(&str, &str)> {
        let (name, commit) = self.branches.get_key_value(branch.or(self.default.as_deref())?)?;
        Some((name, commit))
    }
}

/// Some of a commit's files, by path.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub files: BTreeMap<String, String>,
    /// Every symbolic link, with its target.
    pub links: BTreeMap<String, String>,
    /// Wanted files that were over a limit of size.
    pub left_out: Vec<String>,
}

impl Mirror {
    pub(crate) async fn open(
        turns: &Turns,
        folder: PathBuf,
        source: Source,
        mut policy: Policy,
        isolation: Isolation,
    ) -> Result<Self, Failure> {
        check(&source)?;
        let name = sha256_hex(source.url.as_bytes())[..24].to_owned();
        let turn = turns.0.lock().unwrap_or_else(PoisonError::into_inner).entry(name.clone()).or_default().clone();
        let (turn, home, bare) = (turn.lock_owned().await, folder.join(format!("{name}.home")), folder.join(name));
        policy.readable.extend(local_path(&source.url));
        policy.writable.extend([home.clone(), bare.clone()]);
        let open = blocking(move || {
            let prepared =
                remove_all(&home).and_then(|()| write_home(&home, &source)).and_then(|()| create_private(&bare));
            let sandbox = prepared.and_then(|()| Sandbox::new(&policy, &isolation));
            let sandbox = sandbox.map_err(|cause| Failure::internal("prepare a repository's copy", cause))?;
            Ok(Open { source, home, bare, sandbox, _turn: turn })
        });
        let mirror = Self(Arc::new(open.await?));
        if !mirror.0.bare.join("HEAD").exists() {
            mirror.expect(&["init", "--quiet", "--bare", "--template=", "."], Vec::new()).await?;
        }
        Ok(mirror)
    }

    /// Asks the remote, and so also proves that the credential may read it.
    pub async fn heads(&self) -> Result<Heads, Failure> {
        let listed = self
            .expect(&["ls-remote", "--symref", "--", &self.0.source.url, "HEAD", "refs/heads/*"], Vec::new())
            .await?;
        Ok(Heads::read(&listed))
    }

    /// Makes sure that the copy has `commit`, which `reference` leads to.
    pub async fn fetch(&self, reference: &str, commit: &str) -> Result<(), Failure> {
        let mut said = String::new();
        for wanted in [reference, commit] {
            if self.has(commit).await? {
                return Ok(());
            }
            // Kept under a name, so that the next fetch asks only for what is new.
            let spec = format!("+{wanted}:refs/seen/{}", &sha256_hex(reference.as_bytes())[..24]);
            let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", &self.0.source.url, &spec];
            said = self.run(&fetch, Vec::new()).await?.err().unwrap_or(said);
        }
        if self.has(commit).await? {
            Ok(())
        } else {
            Err(explain(&self.0.source, &format!("The commit {commit:.10}"), &said))
        }
    }

    async fn has(&self, commit: &str) -> Result<bool, Failure> {
        if !is_commit_id(commit) {
            return Err(failure(
                "The Git host named a commit by something other than its id.",
                "Check the host's address.",
            ));
        }
        Ok(self.run(&["cat-file", "-e", &format!("{commit}^{{commit}}")], Vec::new()).await?.is_ok())
    }

    pub async fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, Failure> {
        let found = self.run(&["merge-base", one, other], Vec::new()).await?.ok();
        Ok(found.map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
    }

    /// The tree of their merge. `None` if they conflict, or if Git is older than 2.38.
    pub async fn merged(&self, one: &str, other: &str) -> Result<Option<String>, Failure> {
        let found = self.run(&["merge-tree", "--write-tree", "--no-messages", one, other], Vec::new()).await?.ok();
        Ok(found.map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
    }

    /// Every path that differs: deleted ones, and both names of a rename. `None` if `from` is not in the copy.
    pub async fn changed(&self, from: &str, to: &str) -> Result<Option<Vec<String>>, Failure> {
        let listed =
            self.run(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to, "--"], Vec::new()).await?;
        Ok(listed
            .ok()
            .map(|listed| String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect()))
    }

    pub async fn snapshot(&self, commit: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Snapshot, Failure> {
        let listed = self.expect(&["ls-tree", "-r", "-z", "-l", commit], Vec::new()).await?;
        let listed = String::from_utf8_lossy(&listed);
        let (mut snapshot, mut wanted, mut total) = (Snapshot::default(), Vec::new(), 0);
        for (about, path) in listed.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let [mode, "blob", id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let size = size.parse().unwrap_or(usize::MAX);
            if mode != SYMBOLIC_LINK && !is_wanted(path) {
                continue;
            }
            if size > LARGEST_FILE || total + size > MOST_BYTES {
                snapshot.left_out.push(path.to_owned());
            } else {
                total += size;
                wanted.push((path, id, size, mode == SYMBOLIC_LINK));
            }
        }
        let objects = self.objects(&wanted.iter().map(|(_, id, size, _)| (*id, *size)).collect::<Vec<_>>()).await?;
        for ((path, .., is_link), bytes) in wanted.into_iter().zip(objects) {
            let text = without_bom(&String::from_utf8_lossy(&bytes)).to_owned();
            if is_link { &mut snapshot.links } else { &mut snapshot.files }.insert(path.to_owned(), text);
        }
        Ok(snapshot)
    }

    /// The contents of objects, given by id and size.
    pub(super) async fn objects(&self, wanted: &[(&str, usize)]) -> Result<Vec<Vec<u8>>, Failure> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let ids = wanted.iter().flat_map(|(id, _)| id.bytes().chain(*b"\n")).collect();
        let contents = self.expect(&["cat-file", "--batch=-"], ids).await?;
        let (mut rest, mut objects) = (contents.as_slice(), Vec::new());
        for (_, size) in wanted {
            // Each object comes as "-\n", its bytes and "\n".
            let (object, after) = rest
                .split_at_checked(size + 3)
                .ok_or_else(|| Failure::internal("read a file from Git", "it ended early"))?;
            objects.push(object[2..size + 2].to_vec());
            rest = after;
        }
        Ok(objects)
    }

    pub(super) fn url(&self) -> &str {
        &self.0.source.url
    }

    pub(super) async fn expect(&self, args: &[&str], input: Vec<u8>) -> Result<Vec<u8>, Failure> {
        self.run(args, input).await?.map_err(|said| explain(&self.0.source, "The repository", &said))
    }

    pub(super) async fn run(&self, args: &[&str], input: Vec<u8>) -> Result<Answer<Vec<u8>>, Failure> {
        let open = self.0.clone();
        let mut git = command(&open.source, &open.home, &open.bare, &open.sandbox, args);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        // A task of its own: a first fetch may outlast its caller, and must not start from nothing each time.
        let finished = tokio::spawn(async move {
            let (_held, mut child) = (open, git.spawn()?);
            let mut stdin = child.stdin.take();
            let feed = async move { stdin.as_mut()?.write_all(&input).await.ok() };
            let (_, output) = tokio::join!(feed, tokio::time::timeout(LONGEST_COMMAND, output_of(child)));
            output?
        });
        let output = finished
            .await
            .map_err(std::io::Error::other)
            .flatten()
            .map_err(|cause| Failure::internal("run git", cause))?;
        let said = || shortened(&String::from_utf8_lossy(&output.stderr).replace(char::is_control, " "), 600);
        Ok(if output.status.success() { Ok(output.stdout) } else { Err(said()) })
    }
}

/// A small repository can list billions of files, so no more than a limit is read.
async fn output_of(mut child: Child) -> std::io::Result<Output> {
    let (pipe, most) = (child.stdout.take(), 2 * MOST_BYTES);
    let read = async move {
        let mut stdout = Vec::new();
        if let Some(pipe) = pipe {
            pipe.take(most as u64).read_to_end(&mut stdout).await?;
        }
        if stdout.len() < most { Ok(stdout) } else { Err(std::io::Error::other("it printed more than 128 MiB")) }
    };
    let (stdout, output) = tokio::try_join!(read, child.wait_with_output())?;
    Ok(Output { stdout, ..output })
}
