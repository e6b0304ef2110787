//! The first program, in `examples`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use ptx_interpreter::{Device, Shape};
use toolbox::{assemble, prepend_to_path, run, workspace_root};

use crate::{LINKER, TOOLCHAIN, cache, refuses, scratch};

fn cargo(subcommand: &str) -> Result<Command> {
    let mut cargo = TOOLCHAIN.cargo()?;
    prepend_to_path(&mut cargo, Path::new(LINKER).parent().context("no linker")?)?;
    cargo
        .current_dir(workspace_root().join("examples"))
        .env("CARGO_TARGET_DIR", cache("examples"))
        .args([subcommand, "--locked"]);
    Ok(cargo)
}

/// One test, because its steps share a build folder.
#[test]
fn the_first_program_checks_builds_and_runs() -> Result<()> {
    // cargo does not link again just because the linker has changed.
    run(cargo("clean")?.arg("--package=host"))?;
    // A new user's likely first try, which must not spoil the second.
    let stable = run(cargo("check")?.env_remove("RUSTC_BOOTSTRAP"));
    let error = stable.expect_err("kernels need unstable features");
    assert!(error.to_string().contains("nightly Rust or RUSTC_BOOTSTRAP=1"), "{error}");
    // This would fail if the kernel crate were a member.
    run(cargo("check")?.args(["--workspace", "--all-targets"]))?;
    run(&mut cargo("build")?)?;

    let host = cache("examples/debug/host");
    let ptx = embedded_ptx(&host)?;
    // It would be `sm_30` if the kernel's build saw `CARGO_ENCODED_RUSTFLAGS`.
    assert!(ptx.contains("\n.target sm_75\n"), "{ptx}");
    computes_saxpy(&ptx)?;

    // SAFETY: this loads NVIDIA's driver library, which is made to be loaded at run time.
    if unsafe { cudarc::driver::sys::is_culib_present() } {
        run(&mut Command::new(host)).map(drop)
    } else {
        refuses(&mut Command::new(host), "error: no CUDA driver")
    }
}

fn embedded_ptx(program: &Path) -> Result<String> {
    let module = regex::bytes::Regex::new(r"(?s-u)\.version \d.*?\n\}\n")?;
    let program = fs::read(program)?;
    let found = module.find(&program).context("the program holds no PTX")?;
    Ok(str::from_utf8(found.as_bytes())?.to_owned())
}

fn computes_saxpy(ptx: &str) -> Result<()> {
    let dir = scratch()?;
    let file = dir.path().join("kernel.ptx");
    fs::write(&file, ptx)?;
    assemble(&file)?;

    let bytes = |values: [f32; 3]| values.map(f32::to_le_bytes).concat();
    let mut device = Device::load(ptx)?;
    let x = device.allocate(&bytes([1.0, 2.0, 3.0]));
    let y = device.allocate(&bytes([10.0, 20.0, 30.0]));
    let [x_at, y_at, n] = [x, y, 3].map(u64::to_le_bytes);
    let a = 0.5_f32.to_le_bytes();
    device.launch("saxpy", Shape::linear(2, 2), &[&a, &x_at, &y_at, &n])?;
    assert_eq!(device.read(y, 12)?, bytes([10.5, 21.0, 31.5]));
    Ok(())
}
