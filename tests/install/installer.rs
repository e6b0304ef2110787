//! The component's `install.sh`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use toolbox::{Toolchain, run};

use crate::component::{any_file, small_linker, unpacked};
use crate::{KernelBuild, NAME, copy_compiler, refuses, scratch, snapshot};

fn with_prefix(installer: &Path, sysroot: &Path) -> Command {
    let mut command = Command::new(installer);
    command.arg(format!("--prefix={}", sysroot.display()));
    command
}

#[test]
fn rustc_finds_the_linker_until_it_is_uninstalled_without_trace() -> Result<()> {
    let (download, toolchain) = (scratch()?, scratch()?);
    let installer = unpacked(&small_linker(download.path())?, download.path())?;
    let sysroot = toolchain.path();
    copy_compiler(sysroot)?;
    let host = sysroot.join("lib/rustlib").join(Toolchain::host());
    fs::create_dir(&host)?;
    let mut build = KernelBuild::new(Command::new(sysroot.join("bin/rustc")), download.path())?;

    let mut round_trip = || -> Result<()> {
        let before = snapshot(sysroot)?;
        run(&mut with_prefix(&installer, sysroot))?;
        // An upgrade is a second install.
        run(Command::new(&installer).arg("--prefix").arg(sysroot))?;
        build.links()?;
        run(with_prefix(&installer, sysroot).arg("--uninstall"))?;
        assert_eq!(snapshot(sysroot)?, before);
        build.finds_no_linker()
    };
    // With no folder of tools, as a distribution may ship it, and then with rustup's.
    round_trip()?;
    fs::create_dir(host.join("bin"))?;
    fs::write(host.join("bin/rust-lld"), "")?;
    round_trip()
}

#[test]
fn a_mistake_is_explained_and_changes_nothing() -> Result<()> {
    let (download, toolchain) = (scratch()?, scratch()?);
    let installer = unpacked(&any_file(), download.path())?;
    let sysroot = toolchain.path();
    refuses(&mut with_prefix(&installer, sysroot), "is not a Rust toolchain")?;

    fs::create_dir_all(sysroot.join("lib/rustlib").join(Toolchain::host()))?;
    let before = snapshot(sysroot)?;
    refuses(&mut Command::new(&installer), "--prefix is required")?;
    for (argument, phrase) in [
        ("--prefix", "--prefix needs a folder"),
        ("--remove", "unknown argument --remove"),
        ("--uninstall", &format!("{NAME} is not installed")),
    ] {
        refuses(with_prefix(&installer, sysroot).arg(argument), phrase)?;
    }
    assert_eq!(snapshot(sysroot)?, before);
    Ok(())
}
