//! Captures a workload's link command from cargo, so that it can be replayed without rustc.
//!
//! cargo builds the workload with xtask itself on `PATH` under the linker's name. Called by that
//! name, xtask writes its arguments where the PTX would go.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;
use toolbox::{KernelCrate, Passes, Profile, fresh_dir};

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
    /// `folder` tells this link's files from those of the crate's other builds.
    pub(super) fn capture(
        krate: &KernelCrate,
        profile: Profile,
        passes: Passes,
        folder: &str,
    ) -> Result<Self> {
        eprintln!("Building {} ({profile})", krate.package);
        let recorder_dir = bench_dir().join("recorder");
        fresh_dir(&recorder_dir)?;
        let recorder = recorder_dir.join(LINKER_NAME);
        symlink(env::current_exe()?, &recorder)?;
        let recording = fs::read_to_string(krate.build(profile, passes, &recorder)?)?;

        // The crate's next build replaces its objects.
        let dir = bench_dir().join(format!("{}-{folder}-{}", krate.package, passes.name()));
        fs::create_dir_all(&dir)?;
        let mut command_line: Vec<_> = recording.lines().map(str::to_owned).collect();
        copy_objects(&mut command_line, &dir)?;
        // A response file, for replaying the link by hand under a profiler.
        fs::write(dir.join("arguments"), command_line.join("\n"))?;
        Ok(Self { name: krate.package.to_owned(), command_line, dir })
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
    copy_objects(&mut arguments, &saved)?;
    Ok(fs::write(output, arguments.join("\n") + "\n")?)
}

/// Copies the object files among the arguments into `dir`, and makes the arguments name the copies.
fn copy_objects(arguments: &mut [String], dir: &Path) -> Result<()> {
    for object in arguments.iter_mut().filter(|path| path.ends_with(".o")) {
        let copy = dir.join(Path::new(object).file_name().context("no file name")?);
        fs::copy(&object, &copy)?;
        *object = copy.display().to_string();
    }
    Ok(())
}
