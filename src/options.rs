//! What the user asked for, whichever dialect said it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::target::{Arch, PtxVersion};

/// One link.
#[derive(Debug)]
pub struct Options {
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) response_files: Vec<PathBuf>,
    pub(crate) outputs: Vec<Output>,

    pub(crate) exports: Vec<String>,
    pub(crate) allow_undefined: AllowUndefined,

    /// Oldest first. Empty if the bitcode is to say.
    pub(crate) architectures: Vec<Arch>,
    /// Comma lists such as `+ptx80,+sm_80`.
    pub(crate) features: Vec<String>,
    pub(crate) max_ptx: Option<PtxVersion>,

    pub(crate) level: Level,
    /// Set if rustc called in its old dialect, which leaves the level out of some optimised builds.
    pub(crate) level_is_in_doubt: bool,
    pub(crate) keep_debug_info: bool,
    pub(crate) floats: Floats,
    pub(crate) math: Math,
    pub(crate) panic: Panic,

    pub(crate) why_live: Vec<String>,
    pub(crate) libllvm: Option<PathBuf>,
    pub(crate) libdevice: Option<PathBuf>,
    pub threads: Option<NonZeroUsize>,
}

impl Options {
    pub(crate) fn wants(&self, kind: Kind) -> bool {
        self.outputs.iter().any(|output| output.kind == kind)
    }

    pub(crate) fn wants_ir(&self) -> bool {
        self.wants(Kind::LlvmIr) || self.wants(Kind::LlvmBc)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Output {
    pub(crate) kind: Kind,
    pub(crate) destination: Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Kind {
    #[value(alias = "asm")]
    Ptx,
    LlvmIr,
    LlvmBc,
    Cubin,
    Fatbin,
    #[value(skip)]
    Map,
}

impl Kind {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Ptx => "ptx",
            Self::LlvmIr => "ll",
            Self::LlvmBc => "bc",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::Map => "map",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Stdout,
    File(PathBuf),
}

impl From<PathBuf> for Destination {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" { Self::Stdout } else { Self::File(path) }
    }
}

#[derive(Debug)]
pub(crate) enum AllowUndefined {
    All,
    Only(Vec<String>),
}

impl AllowUndefined {
    pub(crate) fn allows_any(&self) -> bool {
        !matches!(self, Self::Only(symbols) if symbols.is_empty())
    }

    pub(crate) fn allows(&self, symbol: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(symbols) => symbols.iter().any(|allowed| allowed == symbol),
        }
    }
}

/// What to optimise for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    None,
    Speed,
    Size,
    LeastSize,
}

/// The departures from Rust's float semantics that the user opted into.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Floats {
    /// Fuse a multiplication with an addition.
    pub(crate) contract: bool,
    /// Treat `f32` subnormals as zero.
    pub(crate) flush_to_zero: bool,
    /// Use the hardware's approximate `f32` division, square root and transcendentals.
    pub(crate) approximate: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Math {
    #[default]
    Builtins,
    Libdevice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Panic {
    #[default]
    Handler,
    Trap,
}
