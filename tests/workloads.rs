//! Builds the workloads and the example as a user does: with cargo and one line of config.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use toolbox::cuda::assemble_with;
use toolbox::{KernelCrate, Profile, WORKLOADS};

fn main() -> ExitCode {
    let mut trials = vec![trial(KernelCrate::example(), Profile::Release, 1)];
    for workload in WORKLOADS {
        for profile in Profile::ALL {
            trials.push(trial(workload.kernel_crate(), profile, workload.kernels));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(krate: KernelCrate, profile: Profile, kernels: usize) -> Trial {
    Trial::test(format!("{}/{profile}", krate.package), move || {
        link(&krate, profile, kernels).map_err(|error| format!("{error:#}").into())
    })
}

fn link(krate: &KernelCrate, profile: Profile, kernels: usize) -> Result<()> {
    let ptx = krate.build(profile, Path::new(env!("CARGO_BIN_EXE_rust-ptx-linker")))?;
    let entries = fs::read_to_string(&ptx)?.matches(".entry ").count();
    ensure!(entries == kernels, "{entries} kernels of {kernels}");
    // ptxas is slow on unoptimised PTX, and takes most of a minute to optimise `fmt_alloc`.
    if profile == Profile::Release {
        assemble_with(&ptx, &["--opt-level=0"])?;
    }
    Ok(())
}
