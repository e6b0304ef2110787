//! The loaded LLVM, and what its NVPTX back end knows.

use std::ffi::{CStr, c_int};
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use inkwell::targets::{InitializationConfig, Target};
use llvm_proxy::{Llvm, NotFound};
use llvm_sys::support::LLVMParseCommandLineOptions;

use super::{Effort, Machine, guard};

/// The only target that we link for.
pub(crate) const TRIPLE: &str = "nvptx64-nvidia-cuda";

/// Proof that LLVM is loaded. Contexts and target machines are made from it.
pub(crate) struct Backend {
    pub(crate) library: Llvm,
    pub(super) data_layout: String,
    /// Every CPU and feature name.
    names: Vec<String>,
}

impl Backend {
    /// Loads LLVM. It is one for the process, so only the first call's arguments count. `options`
    /// are LLVM's own: it ignores those that it does not know.
    pub(crate) fn load(path: Option<&Path>, options: &[&CStr]) -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Backend, String>> = OnceLock::new();
        let load = || Self::start(path, options).map_err(|error| error.to_string());
        LOADED.get_or_init(load).as_ref().map_err(String::clone)
    }

    fn start(path: Option<&Path>, options: &[&CStr]) -> Result<Self, StartError> {
        let _activity = guard::activity("loading libLLVM");
        // SAFETY: this runs once, before any `Backend` and so before any other use of LLVM.
        let library = unsafe { llvm_proxy::load(path) }?;
        guard::catch_fatal_errors();
        Target::initialize_nvptx(&InitializationConfig::default());

        let arguments = [c"rust-ptx-linker"].iter().chain(options);
        let arguments: Vec<_> = arguments.map(|argument| argument.as_ptr()).collect();
        // SAFETY: the array holds that many C strings, which LLVM copies.
        unsafe {
            LLVMParseCommandLineOptions(arguments.len() as c_int, arguments.as_ptr(), c"".as_ptr());
        }

        // The C API cannot list CPUs, but a machine made for the CPU `help` prints them.
        let mut backend = Self { library, data_layout: String::new(), names: Vec::new() };
        let (machine, help) = capture_stderr(|| Machine::new(&backend, "help", "", Effort::None))?;
        backend.data_layout = machine.data_layout();
        let entries = help.lines().filter_map(|line| line.split_once(" - "));
        backend.names = entries.map(|(name, _about)| name.trim().to_owned()).collect();
        Ok(backend)
    }

    pub(crate) fn major_version(&self) -> u32 {
        self.library.version.major
    }

    /// The names of the CPUs and features, such as `sm_90a` and `ptx80`. Some come twice.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

#[derive(Debug, thiserror::Error)]
enum StartError {
    #[error(transparent)]
    NotFound(#[from] NotFound),
    #[error("cannot ask LLVM for its architectures: {0}")]
    Io(#[from] io::Error),
}

/// Runs `action`, which must print less than a pipe holds.
fn capture_stderr<T>(action: impl FnOnce() -> T) -> io::Result<(T, String)> {
    let (mut reader, writer) = io::pipe()?;
    let stderr = rustix::io::dup(io::stderr())?;
    rustix::stdio::dup2_stderr(writer)?;
    let result = action();
    rustix::stdio::dup2_stderr(stderr)?;
    let mut printed = String::new();
    reader.read_to_string(&mut printed)?;
    Ok((result, printed))
}
