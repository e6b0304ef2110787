//! How a program is built for the GPU.

use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use toolbox::{Passes, Setting};

use crate::random::Random;

const SETTINGS: [&str; 4] = ["rust195", "rust193", "rust190", "llvm23"];
/// Every LLVM from 20 on knows all of these.
const ARCHITECTURES: [u32; 7] = [60, 70, 75, 80, 90, 100, 120];

#[derive(Clone)]
pub(crate) struct Build {
    setting: Setting,
    opt_level: char,
    /// Without it, the linker takes the level that rustc sends.
    linker_level: Option<char>,
    passes: Passes,
    debug_assertions: bool,
    debug_info: &'static str,
    architecture: u32,
}

impl Build {
    pub(crate) fn choose(random: &mut Random) -> Self {
        let opt_level =
            random.weighted(&[(2, '0'), (1, '1'), (1, '2'), (3, '3'), (1, 's'), (1, 'z')]);
        Self {
            setting: Setting::named(random.pick(&SETTINGS)).expect("the toolbox has this setting"),
            opt_level,
            linker_level: random.one_in(3).then(|| random.pick(&['0', '3', '3', 's', 'z'])),
            passes: random.weighted(&[(3, Passes::RustcAndLinker), (2, Passes::LinkerOnly)]),
            debug_assertions: random.one_in(if opt_level == '0' { 3 } else { 12 }),
            debug_info: random.weighted(&[(4, "none"), (1, "line-tables-only"), (1, "full")]),
            architecture: random.pick(&ARCHITECTURES),
        }
    }

    /// Whether rustc may turn a static into each thread's own variable.
    pub(crate) fn rustc_optimises(&self) -> bool {
        self.passes == Passes::RustcAndLinker && self.opt_level != '0'
    }

    fn flags(&self) -> Vec<String> {
        let mut flags = vec![
            format!("-Copt-level={}", self.opt_level),
            format!("-Cdebug-assertions={}", self.debug_assertions),
            format!("-Cdebuginfo={}", self.debug_info),
            format!("-Clink-arg=--arch=sm_{}", self.architecture),
        ];
        if let Some(level) = self.linker_level {
            flags.push(format!("-Clink-arg=-O{level}"));
        }
        flags.extend(self.passes.rustc_flags().iter().map(ToString::to_string));
        flags
    }

    pub(crate) fn command(&self, linker: &Path, source: &Path, ptx: &Path) -> Result<Command> {
        let mut rustc = self.setting.toolchain.nvptx_rustc(linker)?;
        self.setting.choose_llvm(&mut rustc)?;
        // If rustc crashes, it would leave a report in the working directory.
        rustc.env("RUSTC_ICE", "0");
        rustc.args(["--crate-type=cdylib", "--cap-lints=allow"]).args(self.flags());
        rustc.arg(source).arg("-o").arg(ptx);
        Ok(rustc)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.setting.name, self.flags().join(" "))
    }
}
