//! Captures a workload's link command from cargo, so that it can be replayed without rustc.
//!
//! cargo builds the workload with xtask itself on `PATH` under the linker's name. Called by that
//! name, xtask writes its arguments where the PTX would go.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;
use toolbox::{Passes, Profile, Workload, fresh_dir};

use super::bench_dir;

const LINKER_NAME: &str = "rust-ptx-linker";

/// What rustc sends to a linker.
#[derive(Parser)]
#[command(no_binary_name = true)]
pub(super) struct Arguments {
    pub(super) inputs: Vec<PathBuf>,
    #[arg(long)]
    pub(super) export_symbol: Vec<String>,
    #[arg(long)]
    pub(super) target_cpu: String,
    #[arg(long)]
    target: Option<String>,
    #[arg(short = 'L')]
    search_dirs: Vec<PathBuf>,
    #[arg(short = 'O')]
    level: Option<String>,
    #[arg(long)]
    debug: bool,
}

/// A link that can be run again and again.
pub(super) struct Link {
    pub(super) name: String,
    /// Everything but `-o` and its path.
    pub(super) command_line: Vec<String>,
    /// For outputs.
    pub(super) dir: PathBuf,
}

impl Link {
    pub(super) fn capture(workload: Workload, profile: Profile, passes: Passes) -> Result<Self> {
        eprintln!("Building {} ({profile})", workload.name);
        let recorder_dir = bench_dir().join("recorder");
        fresh_dir(&recorder_dir)?;
        let recorder = recorder_dir.join(LINKER_NAME);
        symlink(env::current_exe()?, &recorder)?;
        let recording =
            fs::read_to_string(workload.kernel_crate().build(profile, passes, &recorder)?)?;

        let dir = bench_dir().join(format!("{}-{profile}-{}", workload.name, passes.name()));
        fs::create_dir_all(&dir)?;
        // A response file, for replaying the link by hand under a profiler.
        fs::write(dir.join("arguments"), &recording)?;
        Ok(Self {
            name: workload.name.to_owned(),
            command_line: recording.lines().map(str::to_owned).collect(),
            dir,
        })
    }

    pub(super) fn arguments(&self) -> Result<Arguments> {
        Ok(Arguments::try_parse_from(&self.command_line)?)
    }
}

/// Whether rustc started this process, taking it for the linker.
pub(crate) fn is_recording() -> bool {
    let program = env::args_os().next().unwrap_or_default();
    Path::new(&program).ends_with(LINKER_NAME)
}

/// Writes the arguments to the output, one a line, and saves the objects that rustc will delete.
pub(crate) fn record() -> Result<()> {
    let mut arguments: Vec<String> = env::args().skip(1).collect();
    let flag = arguments.iter().position(|argument| argument == "-o");
    let flag = flag.context("rustc named no output")?;
    arguments.remove(flag);
    let output = PathBuf::from(arguments.remove(flag));

    let saved = output.with_extension("objects");
    fresh_dir(&saved)?;
    for object in arguments.iter_mut().filter(|path| path.ends_with(".o")) {
        let copy = saved.join(Path::new(object).file_name().context("no file name")?);
        fs::copy(&object, &copy)?;
        *object = copy.display().to_string();
    }
    Ok(fs::write(output, arguments.join("\n") + "\n")?)
}
