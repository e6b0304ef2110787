//! Finds the Rust toolchain in use, and its libLLVM.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// An installation of rustc.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    sysroot: PathBuf,
}

impl Toolchain {
    /// The toolchains that may have started this process, then the active one. An error says where
    /// the search failed. Starting rustc takes longer than a small link, so the search is lazy.
    pub fn candidates() -> impl Iterator<Item = Result<Self, String>> {
        let callers = search_path().into_iter().filter_map(|folder| Self::owning_tools(&folder));
        callers.map(Ok).chain(std::iter::once_with(Self::active))
    }

    /// rustc puts `SYSROOT/lib/rustlib/HOST/bin` first on its linker's `PATH`.
    fn owning_tools(folder: &Path) -> Option<Self> {
        let rustlib = folder.parent()?.parent()?;
        (folder.ends_with("bin") && rustlib.ends_with("lib/rustlib"))
            .then_some(Self { sysroot: rustlib.parent()?.parent()?.to_owned() })
    }

    fn active() -> Result<Self, String> {
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        let mut on_path = search_path().into_iter().map(|folder| folder.join(&rustc));
        // A rustc that lies in its own sysroot need not be asked. rustup's proxy must be.
        if let Some(binary) = on_path.find_map(|binary| binary.canonicalize().ok())
            && let Some(sysroot) = binary.ancestors().nth(2)
            && binary.ends_with("bin/rustc")
            && sysroot.join("lib/rustlib").is_dir()
        {
            return Ok(Self { sysroot: sysroot.to_owned() });
        }
        let sysroot = ask(&rustc, "--print=sysroot")?.trim_end().into();
        Ok(Self { sysroot })
    }

    /// The folder that holds the standard library for `target`.
    pub fn target_libraries(&self, target: &str) -> PathBuf {
        self.sysroot.join("lib/rustlib").join(target).join("lib")
    }

    /// The library that the toolchain ships, or else the name of the system's that it uses.
    pub(crate) fn libllvm(&self) -> Result<PathBuf, String> {
        let folder = self.sysroot.join("lib");
        let files = folder.read_dir().into_iter().flatten().flatten();
        let shipped = files.map(|file| file.path()).find(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("libLLVM.so.") && name.contains("-rust-")
        });
        match shipped {
            Some(path) => Ok(path),
            None => self
                .system_libllvm()
                .map_err(|cause| format!("{}: it holds no libLLVM, and {cause}", folder.display())),
        }
    }

    fn system_libllvm(&self) -> Result<PathBuf, String> {
        let about = ask(self.sysroot.join("bin/rustc").as_os_str(), "-vV")?;
        let version = about.lines().find_map(|line| line.strip_prefix("LLVM version: "));
        let (major_minor, _patch) = version
            .and_then(|version| version.rsplit_once('.'))
            .ok_or("its rustc names no LLVM version")?;
        Ok(format!("libLLVM.so.{major_minor}").into())
    }
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn ask(rustc: &OsStr, question: &str) -> Result<String, String> {
    let failed = |cause: &str| format!("`{} {question}` failed: {cause}", rustc.display());
    let output = Command::new(rustc).arg(question).output();
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
