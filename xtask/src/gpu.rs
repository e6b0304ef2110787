//! The value tests on a real card: here, or packed for a machine with no Rust toolchain.

use std::path::{self, PathBuf};

use anyhow::Result;

use crate::{cargo, run_visibly};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the value tests, on the first CUDA device
    #[arg(long)]
    gpu: bool,
    /// Run only the value tests, and leave them in DIR with their PTX, to run on another machine
    #[arg(long, value_name = "DIR")]
    pack: Option<PathBuf>,
}

impl Options {
    pub(crate) fn any(&self) -> bool {
        self.gpu || self.pack.is_some()
    }
}

pub(crate) fn test(options: &Options, arguments: &[String]) -> Result<()> {
    let mut tests = cargo("test");
    tests.args(["--package=rust-ptx-linker", "--test=values", "--"]);
    tests.args(arguments).args(options.gpu.then_some("--gpu"));
    let Some(dir) = &options.pack else {
        return run_visibly(&mut tests);
    };
    run_visibly(tests.arg("--pack").arg(path::absolute(dir)?))?;
    println!(
        "Copy {} to a machine with a GPU, and run `./values --prebuilt suite --gpu` in it",
        dir.display()
    );
    Ok(())
}
