//! The real rustup, with a home of its own, against a mirror on `file://`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use toolbox::{Toolchain, run, stdout};

use crate::component::{any_file, dist, small_linker, unpacked};
use crate::{KernelBuild, NAME, TOOLCHAIN, copy_compiler, refuses, scratch, snapshot};

/// Writes a manifest whose toolchain is one small component. Compressing a compiler would take a
/// minute, so the test copies that in afterwards.
fn write_channel(manifest: &Path, dir: &Path, url: &str) -> Result<()> {
    let package = scratch()?;
    let root = package.path().join("rustc");
    fs::create_dir_all(root.join("rustc"))?;
    for (file, text) in [
        ("rust-installer-version", "3\n"),
        ("components", "rustc\n"),
        ("rustc/manifest.in", "file:placeholder\n"),
        ("rustc/placeholder", ""),
    ] {
        fs::write(root.join(file), text)?;
    }
    let tarball = dir.join("rustc.tar.gz");
    run(Command::new("tar").current_dir(&package).arg("-czf").arg(&tarball).arg("rustc"))?;
    let hash = &stdout(Command::new("sha256sum").arg(tarball))?[..64];

    let (host, version) = (Toolchain::host(), TOOLCHAIN.version());
    let download = format!(r#"available = true, url = "{url}/rustc.tar.gz", hash = "{hash}""#);
    let parts =
        format!(r#"components = [{{ pkg = "rustc", target = "{host}" }}], extensions = []"#);
    let text = format!(
        r#"
        manifest-version = "2"
        date = "2026-04-16"
        pkg.rust = {{ version = "{version}", target.{host} = {{ {download}, {parts} }} }}
        pkg.rustc = {{ version = "{version}", target.{host} = {{ {download} }} }}
        profiles.default = ["rustc"]
        "#
    );
    Ok(fs::write(manifest, text)?)
}

#[test]
fn rustup_adds_and_removes_the_component() -> Result<()> {
    let (home, mirror) = (scratch()?, scratch()?);
    let version = TOOLCHAIN.version();
    let server = format!("file://{}", mirror.path().display());
    let (dir, url) = (mirror.path().join("dist"), format!("{server}/dist"));
    let manifest = home.path().join(format!("channel-rust-{version}.toml"));
    fs::create_dir(&dir)?;
    write_channel(&manifest, &dir, &url)?;
    let mut dist = dist(&small_linker(home.path())?, &dir);
    run(dist.arg("--manifest").arg(manifest).args(["--url", &url]))?;

    // By its whole path, because the kernel's build replaces `PATH`.
    let program = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|dir| dir.join("rustup"))
        .find(|program| program.is_file())
        .context("this test needs rustup on PATH")?;
    let rustup = |arguments: &[&str]| {
        let mut rustup = Command::new(&program);
        rustup
            .env("RUSTUP_HOME", home.path())
            .env("CARGO_HOME", home.path().join("cargo"))
            .env("RUSTUP_DIST_SERVER", &server)
            .env("RUSTUP_UPDATE_ROOT", &server)
            .env("RUSTUP_TOOLCHAIN", version)
            .args(arguments);
        rustup
    };
    run(&mut rustup(&["toolchain", "install", version, "--no-self-update"]))?;
    let sysroot = home.path().join(format!("toolchains/{version}-{}", Toolchain::host()));
    copy_compiler(&sysroot)?;
    let mut build = KernelBuild::new(rustup(&["run", version, "rustc"]), home.path())?;
    let installed = || stdout(&mut rustup(&["component", "list", "--installed"]));

    run(&mut rustup(&["component", "add", NAME]))?;
    assert!(installed()?.contains(NAME));
    build.links()?;

    let before = snapshot(&sysroot)?;
    let mut installer = Command::new(unpacked(&any_file(), home.path())?);
    installer.arg("--prefix").arg(&sysroot);
    refuses(&mut installer, "rustup manages")?;
    refuses(installer.arg("--uninstall"), "rustup manages")?;
    assert_eq!(snapshot(&sysroot)?, before);

    run(&mut rustup(&["component", "remove", NAME]))?;
    assert!(!installed()?.contains(NAME));
    build.finds_no_linker()
}
