//! Builds the workloads and the example as a user does: with cargo and one line of config.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};
use toolbox::cuda::assemble_with;
use toolbox::{KernelCrate, Passes, Profile, WORKLOADS};

fn main() -> ExitCode {
    // The example's own configuration has the documented flags.
    let mut trials =
        vec![trial(KernelCrate::example(), Profile::Release, Passes::RustcAndLinker, 1)];
    for workload in WORKLOADS {
        for (passes, profile) in Passes::with_each_profile() {
            trials.push(trial(workload.kernel_crate(), profile, passes, workload.kernels));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(krate: KernelCrate, profile: Profile, passes: Passes, kernels: usize) -> Trial {
    Trial::test(format!("{}/{profile}/{}", krate.package, passes.name()), move || {
        link(&krate, profile, passes, kernels).map_err(|error| format!("{error:#}").into())
    })
}

fn link(krate: &KernelCrate, profile: Profile, passes: Passes, kernels: usize) -> Result<()> {
    let ptx = krate.build(profile, passes, Path::new(env!("CARGO_BIN_EXE_rust-ptx-linker")))?;
    let entries = fs::read_to_string(&ptx)?.matches(".entry ").count();
    ensure!(entries == kernels, "{entries} kernels of {kernels}");
    // ptxas is slow on unoptimised PTX, and takes most of a minute to optimise `fmt_alloc`.
    if profile == Profile::Release {
        assemble_with(&ptx, &["--opt-level=0"])?;
    }
    Ok(())
}
