//! The pairs of compiler and LLVM that every fixture runs on.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{Toolchain, libllvm23};

/// A compiler, and the LLVM that the linker loads under it.
#[derive(Clone, Copy, PartialEq)]
pub struct Setting {
    pub name: &'static str,
    pub toolchain: Toolchain,
    /// Whether libLLVM 23 takes the place of the toolchain's own.
    llvm23: bool,
}

impl Setting {
    pub const ALL: [Self; 4] = [
        Self { name: "rust195", toolchain: Toolchain::Rust195, llvm23: false },
        Self { name: "rust193", toolchain: Toolchain::Rust193, llvm23: false },
        Self { name: "rust190", toolchain: Toolchain::Rust190, llvm23: false },
        Self { name: "llvm23", toolchain: Toolchain::Rust195, llvm23: true },
    ];

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|setting| setting.name == name);
        found.with_context(|| format!("unknown setting `{name}`"))
    }

    /// Makes the linker that `command` starts load this setting's LLVM.
    pub fn choose_llvm(self, command: &mut Command) -> Result<()> {
        if self.llvm23 {
            command.env("RUST_PTX_LINKER_LIBLLVM", libllvm23()?);
        }
        Ok(())
    }
}
