//! Loads a Rust toolchain's own libLLVM at run time and forwards the C API to it.
//!
//! A program that links this crate and `llvm-sys` (with `no-llvm-linking`) builds with no LLVM
//! installed. It must call [`load`] before its first call into LLVM.

mod forward;
mod functions;
mod toolchain;

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use libloading::Library;

pub use toolchain::Toolchain;

/// The major versions whose C API holds every forwarded function.
pub const SUPPORTED: RangeInclusive<u32> = 20..=23;

/// The library that the C API is bound to.
#[derive(Clone, Debug)]
pub struct Llvm {
    pub path: PathBuf,
    pub version: Version,
}

/// An LLVM release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// No library could be used. Holds each place that was tried, with what was wrong there.
#[derive(Debug, thiserror::Error)]
#[error("no usable libLLVM{}", .0.iter().map(|place| format!("\n  tried {place}")).collect::<String>())]
pub struct NotFound(Vec<String>);

/// Binds the C API to the library at `path`, or else to the one that rustc uses.
///
/// # Safety
///
/// No other thread may call this function or LLVM meanwhile, and no LLVM object may be alive.
pub unsafe fn load(path: Option<&Path>) -> Result<Llvm, NotFound> {
    let mut tried = Vec::new();
    let candidates: Box<dyn Iterator<Item = Result<PathBuf, String>>> = match path {
        Some(path) => Box::new(std::iter::once(Ok(Path::new(".").join(path)))),
        None => Box::new(Toolchain::candidates().map(|toolchain| toolchain?.libllvm())),
    };
    for candidate in candidates {
        let bound = candidate.and_then(|path| match bind(&path) {
            Ok(version) => Ok(Llvm { path, version }),
            Err(cause) => Err(format!("{}: {cause}", path.display())),
        });
        match bound {
            Ok(llvm) => return Ok(llvm),
            Err(place) => tried.push(place),
        }
    }
    Err(NotFound(tried))
}

fn bind(path: &Path) -> Result<Version, String> {
    let cause = |error: libloading::Error| match std::error::Error::source(&error) {
        Some(source) => source.to_string(),
        None => error.to_string(),
    };
    // SAFETY: libLLVM's initialisers only register its options, and the user chose the path.
    let library = unsafe { Library::new(path) }.map_err(cause)?;

    type GetVersion = unsafe extern "C" fn(&mut u32, &mut u32, &mut u32);
    let mut version = Version::default();
    // SAFETY: this is the signature of `LLVMGetVersion` in every release that has it.
    unsafe {
        let get_version = library.get::<GetVersion>("LLVMGetVersion").map_err(cause)?;
        get_version(&mut version.major, &mut version.minor, &mut version.patch);
    }
    // A newer release is worth trying: it fails below if it has dropped a function.
    if version.major < *SUPPORTED.start() {
        let (oldest, newest) = SUPPORTED.into_inner();
        return Err(format!("it is LLVM {version}, not {oldest} to {newest}"));
    }

    functions::bind(&library).map_err(cause)?;
    // Without it, a failed `operator new` would throw a C++ exception through Rust's frames.
    const ABORT_WHEN_OUT_OF_MEMORY: &str = "_ZN4llvm33install_out_of_memory_new_handlerEv";
    // SAFETY: that function takes and returns nothing.
    unsafe {
        library.get::<unsafe extern "C" fn()>(ABORT_WHEN_OUT_OF_MEMORY).map_err(cause)?();
    }
    // The forwarders jump into the library for as long as the process lives.
    std::mem::forget(library);
    Ok(version)
}
