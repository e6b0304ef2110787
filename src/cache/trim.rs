//! Keeps a folder of the cache under its size.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

/// A file takes whole blocks of about this size.
const BLOCK: u64 = 4096;

/// Deletes the least recently used of the files whose names start with `prefix`, until the rest fit
/// the limit. What an interrupted link has left half written ages and goes like any entry.
pub(super) fn to_limit(folder: &Path, prefix: &str, limit: u64) {
    let mut files = Vec::new();
    // Another link may be deleting files too, so one that has gone is no error.
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if file.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && let Ok(metadata) = file.metadata()
        {
            files.push((
                metadata.modified().ok(),
                metadata.len().next_multiple_of(BLOCK),
                file.path(),
            ));
        }
    }
    files.sort_by_key(|&(used, ..)| Reverse(used));

    let mut kept = 0;
    for (_, size, path) in files {
        if kept + size <= limit {
            kept += size;
        } else {
            let _ = fs::remove_file(path);
        }
    }
}
