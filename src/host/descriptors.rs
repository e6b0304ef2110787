//! The process's own open files.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, RawFd};
use std::path::Path;

/// Linux follows at most this many symbolic links in a row.
const MOST_LINKS: usize = 40;

/// A descriptor that was open when [`descriptor`] looked.
pub(crate) struct Descriptor(RawFd);

/// The open file that a path such as `/dev/stdout` or `/dev/fd/3` stands for. It may be a log that
/// the shell appends to, which opening it anew or renaming over it would destroy.
pub(crate) fn descriptor(path: &Path) -> Option<Descriptor> {
    let descriptors = Path::new("/proc/self/fd").canonicalize().ok()?;
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        let (folder, target) = (path.parent()?.canonicalize().ok()?, path.read_link().ok()?);
        if folder == descriptors {
            return path.file_name()?.to_str()?.parse().ok().map(Descriptor);
        }
        path = folder.join(target);
    }
    None
}

impl Descriptor {
    pub(crate) fn write_all(self, contents: &[u8]) -> io::Result<()> {
        // SAFETY: it has just been seen open, and the linker closes no file that it did not open.
        let descriptor = unsafe { BorrowedFd::borrow_raw(self.0) };
        File::from(descriptor.try_clone_to_owned()?).write_all(contents)
    }
}

/// Runs `action`, which must print less than a pipe holds.
pub(crate) fn capture_stderr<T>(action: impl FnOnce() -> T) -> io::Result<(T, String)> {
    let (mut reader, writer) = io::pipe()?;
    let stderr = rustix::io::dup(io::stderr())?;
    rustix::stdio::dup2_stderr(writer)?;
    let result = action();
    rustix::stdio::dup2_stderr(stderr)?;
    let mut printed = String::new();
    reader.read_to_string(&mut printed)?;
    Ok((result, printed))
}
