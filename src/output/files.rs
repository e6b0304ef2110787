//! Writes files whole or not at all.

use std::borrow::Cow;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};
use crate::host::{descriptor, put_off_signals_during};
use crate::options::{Destination, Options};

/// Refuses, before any work is done, outputs that would destroy an input or each other.
pub(crate) fn check_destinations(options: &Options) -> Result<()> {
    let identity = |path: &PathBuf| {
        path.metadata().ok().filter(fs::Metadata::is_file).map(|it| (it.dev(), it.ino()))
    };
    let read = (options.inputs.iter().chain(&options.response_files))
        .chain(&options.libdevice)
        .chain(&options.libllvm);
    let mut written = Vec::new();
    for output in &options.outputs {
        let path = match &output.destination {
            Destination::File(path) if is_special(path) => continue,
            Destination::File(path) => path,
            Destination::Stdout => &PathBuf::from("-"),
        };
        if identity(path).is_some_and(|it| read.clone().any(|input| identity(input) == Some(it))) {
            return Err(Error::OutputIsInput(path.clone()));
        }
        // Several outputs may follow each other in one open file.
        if descriptor(path).is_some() {
            continue;
        }
        let real = real_path(path).map_err(Error::unwritable(path))?;
        if written.contains(&real) {
            let help = "help: give each its own path, with --emit KIND=PATH";
            return Err(Error::Usage(format!("two outputs go to {}\n  {help}", path.display())));
        }
        written.push(real);
    }
    Ok(())
}

/// Writes each file beside its place, and renames them all once all are complete.
pub(super) fn write_all(outputs: &[(&Destination, Cow<'_, [u8]>)]) -> Result<()> {
    // Streams go first: one can block until the link is interrupted, which would strand staged files.
    let mut files = Vec::new();
    for (destination, contents) in outputs {
        match destination {
            Destination::Stdout => write_stdout(contents)?,
            Destination::File(path) => match descriptor(path) {
                Some(open) => open.write_all(contents).map_err(Error::unwritable(path))?,
                None if is_special(path) => {
                    fs::write(path, contents).map_err(Error::unwritable(path))?;
                }
                None => files.push((path, contents)),
            },
        }
    }
    put_off_signals_during(|| {
        let mut staged = Vec::new();
        for (path, contents) in files {
            staged.push((path, stage(path, contents).map_err(Error::unwritable(path))?));
        }
        for (path, (file, real)) in staged {
            file.persist(real).map_err(|failure| Error::unwritable(path)(failure.error))?;
        }
        Ok(())
    })
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let real = real_path(path)?;
    let folder = real.parent().unwrap_or(&real);
    let permissions = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    if let Ok(replaced) = real.metadata() {
        file.as_file().set_permissions(replaced.permissions())?;
    }
    file.as_file_mut().write_all(contents)?;
    Ok((file, real))
}

/// A device, pipe or folder, which a rename would replace rather than write to.
fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// Where a write to `path` lands, with symbolic links followed. Its folder must exist.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|missing| {
        let path = std::path::absolute(path)?;
        let names_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder)
        else {
            return Err(missing);
        };
        Ok(folder.canonicalize()?.join(name))
    })
}

/// Writes to stdout. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: &str) -> Result<()> {
    write_stdout(text.as_bytes())
}

fn write_stdout(contents: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(contents)
        .and_then(|()| stdout.flush())
        .map_err(Error::unwritable(Path::new("stdout")))
}
