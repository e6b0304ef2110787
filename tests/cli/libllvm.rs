//! Which libLLVM is loaded, and what is said when none will do.

use std::path::Path;
use std::process::Command;

use toolbox::{Package, Toolchain, libllvm23};

use crate::support::{LINKER, RLIBS, Run, Scratch, assert_holds};

const VARIABLE: &str = "RUST_PTX_LINKER_LIBLLVM";

/// Leaves the command no way to rustc but `folder`.
fn with_path(mut command: Command, folder: &Path) -> Command {
    command.env_remove("RUSTC").env("PATH", folder);
    command
}

#[track_caller]
fn assert_uses(version: &mut Command, major: u32, library: &Path) {
    let linker = concat!("rust-ptx-linker ", env!("CARGO_PKG_VERSION"));
    let phrases = [&format!("{linker}\nLLVM {major}."), &format!("({})", library.display())];
    assert_holds(&version.succeeds(), &phrases.map(String::as_str));
}

#[test]
fn by_hand_it_is_the_active_toolchains() {
    for (toolchain, major) in Toolchain::ALL.into_iter().zip([22, 21, 20]) {
        let mut version = toolchain.command(LINKER).unwrap();
        let sysroot = toolchain.sysroot().unwrap().canonicalize().unwrap();
        let library = sysroot.join("lib").join(toolchain.libllvm().unwrap().file_name().unwrap());
        assert_uses(version.arg("--version").env_remove(VARIABLE), major, &library);
    }
}

#[test]
fn the_calling_toolchain_beats_the_active_one() {
    let mut version = Scratch::empty().command(LINKER, "-V");
    toolbox::prepend_to_path(&mut version, &Toolchain::Rust193.llvm_tools_dir().unwrap()).unwrap();
    assert_uses(version.current_dir("/"), 21, &Toolchain::Rust193.libllvm().unwrap());
}

#[test]
fn the_option_beats_the_variable_which_beats_the_toolchain() {
    let scratch = Scratch::empty();
    let (newest, oldest) = (libllvm23().unwrap(), Toolchain::Rust190.libllvm().unwrap());
    let mut version = scratch.command(LINKER, "--version");
    assert_uses(version.env(VARIABLE, &newest), 23, &newest);
    assert_uses(version.arg("--libllvm").arg(&oldest), 20, &oldest);
}

#[test]
fn an_empty_variable_counts_as_unset() {
    let scratch = Scratch::new();
    assert_holds(
        &scratch.link_with(scratch.linker("fill.ll").env(VARIABLE, "")),
        &[".entry fill("],
    );
}

#[test]
fn a_proxy_like_rustups_is_asked_for_its_sysroot() {
    let (scratch, toolchain) = (Scratch::empty(), Toolchain::Rust193);
    let sysroot = toolchain.sysroot().unwrap();
    let answer = format!("test \"$1\" = --print=sysroot && echo '{}'", sysroot.display());
    scratch.script("bin/rustup", &answer);
    scratch.symlink("bin/rustc", "rustup");
    let mut version = with_path(scratch.command(LINKER, "--version"), &scratch.path("bin"));
    assert_uses(&mut version, 21, &toolchain.libllvm().unwrap());
}

#[test]
fn debians_rustc_leads_to_the_systems_library() {
    let scratch = Scratch::new();
    scratch.script("usr/bin/rustc", "echo 'rustc 1.97.0'; echo 'LLVM version: 23.1.3'");
    scratch.write("usr/lib/rustlib/components", "");
    let debian = |command| {
        let mut command = with_path(command, &scratch.path("usr/bin"));
        command.env("LD_LIBRARY_PATH", Package::Llvm23.dir().unwrap().join("lib"));
        command
    };
    assert_uses(&mut debian(scratch.command(LINKER, "-V")), 23, Path::new("libLLVM.so.23.1"));
    assert_holds(&scratch.link_with(&mut debian(scratch.linker(RLIBS))), &[".entry shuffle("]);
}

#[test]
fn with_no_library_the_places_tried_are_listed() {
    let scratch = Scratch::new();
    let tools = scratch.path("broken/lib/rustlib/host/bin");
    let phrases = [
        "no usable libLLVM",
        "broken/lib: it holds no libLLVM",
        "tried `rustc --print=sysroot` failed",
        "pass --libllvm",
    ];
    scratch.refuses_with(&mut with_path(scratch.linker("fill.ll"), &tools), &phrases);
    let version = with_path(scratch.command(LINKER, "--version"), &tools).succeeds();
    assert_holds(&version, &phrases[..3]);
}

#[test]
fn a_named_library_that_is_unusable_has_no_substitute() {
    let scratch = Scratch::new();
    scratch.refuses("fill.ll --libllvm absent.so", &["tried ./absent.so", "No such file"]);
    scratch.refuses("fill.ll --libllvm kernels.bc", &["tried ./kernels.bc", "invalid ELF header"]);
}

#[test]
fn newer_bitcode_names_both_versions_and_the_library() {
    let (scratch, library) = (Scratch::new(), Toolchain::Rust193.libllvm().unwrap());
    let reader = format!(" in {}", library.display());
    for input in ["kernels.bc", "libkernels.rlib"] {
        let phrases = [input, "bitcode from LLVM 22.", "rust-1.95", "newer than LLVM 21.", &reader];
        scratch.refuses_with(scratch.linker(input).env(VARIABLE, &library), &phrases);
    }
}

#[test]
fn no_program_but_rustc_is_started() {
    let scratch = Scratch::new();
    let sysroot = Toolchain::Rust195.sysroot().unwrap();
    scratch.script("bin/rustc", &format!("echo rustc >> started; echo '{}'", sysroot.display()));
    for tool in ["llvm-link", "opt", "llc", "ar", "llvm-ar", "llvm-config", "ptxas"] {
        scratch.script(&format!("bin/{tool}"), &format!("echo {tool} >> started"));
    }
    let linker = scratch.linker(&format!("{RLIBS} -O3 --emit ptx,llvm-ir,llvm-bc"));
    scratch.link_with(&mut with_path(linker, &scratch.path("bin")));
    assert_eq!(scratch.text("started"), "rustc\n");
}
