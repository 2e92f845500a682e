//! Reads files and folders of manifests, on every core.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use walkdir::{DirEntry, WalkDir};

use crate::{Inventory, Object, Policy, Source, Unreadable, read, yaml};

pub const LARGEST_FILE: u64 = 32 << 20;

/// What some files held.
#[derive(Debug, Default)]
pub struct Reading {
    pub inventory: Inventory,
    pub files: usize,
    /// How many documents are of kinds that no rule judges.
    pub others: usize,
    /// A sentence for each object that a later one of the same name replaced.
    pub replaced: Vec<String>,
    pub unreadable: Vec<Unreadable>,
}

type Contents = Result<Vec<Option<Arc<Object>>>, Unreadable>;

/// Whether a folder's file of this name is read.
pub fn is_manifest(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| ["yaml", "yml", "json"].iter().any(|it| end.eq_ignore_ascii_case(it)))
}

fn contents(source: Source, policy: &Policy, namespace: Option<&str>) -> Contents {
    let (source, mut objects) = (Arc::new(source), Vec::new());
    yaml::each_document(&source, |document| {
        read::objects_in(document, &source, policy, namespace, &mut |object| objects.push(object.map(Arc::new)))
    })?;
    Ok(objects)
}

fn cannot_read(name: &str, cause: impl std::fmt::Display) -> Unreadable {
    Unreadable { file: name.to_owned(), line: None, message: format!("cannot be read: {cause}") }
}

impl Source {
    /// `size` is what the reader is expected to hold.
    pub fn read(name: String, reader: impl Read, size: u64) -> Result<Self, Unreadable> {
        let mut bytes = Vec::new();
        if size <= LARGEST_FILE {
            bytes.reserve_exact(size as usize + 1);
            reader.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(|cause| cannot_read(&name, cause))?;
        }
        if size.max(bytes.len() as u64) > LARGEST_FILE {
            return Err(Unreadable {
                file: name,
                line: None,
                message: "is larger than the limit of 32 MiB; split it".into(),
            });
        }
        Self::decode(name, bytes)
    }

    pub fn open(path: &Path) -> Result<Self, Unreadable> {
        let name = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|cause| cannot_read(&name, cause))?;
        Self::read(name, file, size)
    }
}

/// A file that is named is read whatever it is called. In a folder, hidden and excluded entries are passed over.
fn walk<'a>(root: &'a Path, policy: &'a Policy) -> impl Iterator<Item = Result<PathBuf, Unreadable>> + 'a {
    let is_wanted = move |entry: &DirEntry| {
        let (name, kind) = (entry.file_name().to_string_lossy(), entry.file_type());
        entry.depth() == 0
            || !name.starts_with('.')
                && (kind.is_dir() || kind.is_file() && is_manifest(&name))
                && !policy.excludes(entry.path().strip_prefix(root).unwrap_or(entry.path()))
    };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted);
    entries.filter_map(move |entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir()).then(|| Ok(entry.into_path())),
        Err(cause) => {
            let name = cause.path().unwrap_or(root).display().to_string();
            let is_dangling =
                cause.io_error().is_some_and(|it| it.kind() == io::ErrorKind::NotFound) && cause.depth() > 0;
            // A link back to a folder above adds no file.
            let cause = cause.into_io_error().filter(|_| !is_dangling || is_manifest(&name))?;
            Some(Err(cannot_read(&name, cause)))
        }
    })
}

impl Reading {
    /// `namespace` is for objects that name none.
    pub fn add_paths(&mut self, roots: &[PathBuf], policy: &Policy, namespace: Option<&str>) {
        let paths = Mutex::new(roots.iter().flat_map(|root| walk(root, policy)).enumerate());
        let work = || {
            let mut done = Vec::new();
            loop {
                // Several at a time, so that the threads seldom wait for each other.
                let batch: Vec<_> = paths.lock().unwrap_or_else(PoisonError::into_inner).by_ref().take(32).collect();
                if batch.is_empty() {
                    return done;
                }
                let read = |path: Result<PathBuf, _>| contents(Source::open(&path?)?, policy, namespace);
                done.extend(batch.into_iter().map(|(order, path)| (order, read(path))));
            }
        };
        let mut all: Vec<(usize, Contents)> = thread::scope(|scope| {
            let threads = thread::available_parallelism().map_or(1, usize::from).min(8);
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        all.sort_by_key(|(order, _)| *order);
        all.into_iter().for_each(|(_, contents)| self.take(contents));
    }

    pub fn add(&mut self, source: Source, policy: &Policy, namespace: Option<&str>) {
        self.take(contents(source, policy, namespace));
    }

    fn take(&mut self, contents: Contents) {
        self.files += 1;
        let place = |it: &Object| it.source.as_ref().map(|source| format!("{}:{}", source.name, it.spot.line));
        for object in contents.map_err(|it| self.unreadable.push(it)).unwrap_or_default() {
            self.others += usize::from(object.as_ref().is_none_or(|it| !it.key.kind.is_judged()));
            if let Some(object) = object
                && let Some(earlier) = self.inventory.put(object.clone())
                && let Some((earlier, later)) = place(&earlier).zip(place(&object)).filter(|(a, b)| a != b)
            {
                self.replaced.push(format!("{} at {earlier} is not checked, since {later} replaces it", object.key));
            }
        }
    }

    /// How many objects the rules judge.
    pub fn checked(&self) -> usize {
        self.inventory.objects().filter(|it| it.key.kind.is_judged()).count()
    }
}
