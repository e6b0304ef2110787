//! Builds a crate of `fixtures/ports`, which puts a published library in a kernel, through cargo.

use std::fs;
use std::path::Path;

use anyhow::Result;
use toolbox::{KernelCrate, Passes, Profile, Toolchain, cuda, fresh_dir, run, workspace_root};

use crate::compare::SCRIPT_FILE;

pub(crate) const PORTS: [&str; 3] = ["bigint", "deflate", "json"];

/// Fills `dir` with the script, and with one PTX file for each build.
pub(crate) fn build(package: &'static str, dir: &Path) -> Result<()> {
    fresh_dir(dir)?;
    let workspace = workspace_root().join("fixtures/ports");
    run((Toolchain::Rust195.cargo()?)
        .current_dir(&workspace)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("ports"))
        .args(["run", "--locked", "--package", package])
        .arg(std::path::absolute(dir.join(SCRIPT_FILE))?))?;

    let krate = KernelCrate { workspace, package };
    for (passes, profile) in Passes::with_each_profile() {
        let ptx = krate.build(profile, passes, Path::new(env!("CARGO_BIN_EXE_rust-ptx-linker")))?;
        // ptxas is slow on these modules: a minute on a release build, even at `-O0`.
        if profile == Profile::Release {
            cuda::assemble_with(&ptx, &["--Ofast-compile=max"])?;
        }
        fs::copy(ptx, dir.join(format!("{profile}-{}.ptx", passes.name())))?;
    }
    Ok(())
}
