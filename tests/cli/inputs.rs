//! The files that just work, and those that are refused.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use toolbox::Toolchain;

use crate::support::{KERNEL_IR, RLIBS, Run, Scratch, assert_holds};

const REMEDY: &str = "build it with --target nvptx64-nvidia-cuda";

#[test]
fn any_container_gives_the_same_code() {
    let scratch = Scratch::new();
    let expected = scratch.link(RLIBS);
    let members = ["kernels.bc", "helper.bc"].map(|name| scratch.bytes(name));
    scratch
        .archive("plain.a", &[("kernels.o", &members[0]), ("a_rather_long_name.o", &members[1])]);
    scratch.archive("namesakes.a", &[("same.o", &members[0]), ("same.o", &members[1])]);
    scratch.archive("empty.a", &[("", ""); 0]);
    scratch.llvm_tool("llvm-ar", "rcs indexed.a kernels.bc helper.bc");
    scratch.llvm_tool("llvm-ar", "rcs --format=bsd bsd.a kernels.bc helper.bc");
    scratch.llvm_tool("llvm-dis", "kernels.bc");
    scratch.write("copy.rlib", scratch.bytes("libkernels.rlib"));
    for inputs in [
        "kernels.bc helper.bc",
        "kernels.ll helper.bc",
        "plain.a",
        "namesakes.a",
        "indexed.a",
        "bsd.a",
        "empty.a plain.a",
        "libhelper.rlib libkernels.rlib libhelper.rlib ./libkernels.rlib",
        "copy.rlib libkernels.rlib libhelper.rlib",
    ] {
        let sorted_lines = |ptx: &str| {
            let mut lines: Vec<_> =
                ptx.lines().filter(|line| line.starts_with('\t') && line.ends_with(';')).collect();
            lines.sort_unstable();
            lines.join("\n")
        };
        assert_eq!(sorted_lines(&scratch.link(inputs)), sorted_lines(&expected), "{inputs}");
    }
}

#[test]
fn the_order_of_archives_does_not_matter() {
    let scratch = Scratch::new();
    // Even when the archives have one name, and offer the same weak symbol.
    for name in ["left", "right"] {
        let kernel = KERNEL_IR.replace("fill", name).replace("i32 42", "ptr @SIDE");
        let weak = format!("@SIDE = weak global i32 {}\n", name.len());
        scratch.archive(&format!("{name}/lib.a"), &[("module.ll", weak + &kernel)]);
    }
    let mut archives = ["left/lib.a", "right/lib.a", "libkernels.rlib", "libhelper.rlib"];
    let expected = scratch.link(&archives.join(" "));
    for _ in 0..archives.len() {
        archives.rotate_left(1);
        assert_eq!(scratch.link(&archives.join(" ")), expected, "{archives:?}");
    }
}

#[test]
fn core_comes_from_the_toolchain_or_as_given_with_or_without_an_index() {
    let scratch = Scratch::new();
    scratch.compile("divide", "-O");
    let found = scratch.link("libdivide.rlib");
    assert_holds(&found, &["panic_const_div_by_zero"]);

    let rlibs = Toolchain::Rust195.nvptx_rlibs().unwrap();
    assert_eq!(scratch.link_with(scratch.linker("libdivide.rlib").args(&rlibs)), found);

    let core = rlibs.iter().find(|path| path.to_string_lossy().contains("libcore-")).unwrap();
    let (mut archive, mut members) = (ar::Archive::new(File::open(core).unwrap()), Vec::new());
    while let Some(member) = archive.next_entry() {
        let (mut member, mut contents) = (member.unwrap(), Vec::new());
        member.read_to_end(&mut contents).unwrap();
        members.push((member.header().identifier().to_vec(), contents));
    }
    scratch.archive("libcore-0.rlib", &members);
    assert_holds(&scratch.link("libdivide.rlib libcore-0.rlib"), &["panic_const_div_by_zero"]);
}

#[test]
fn a_missing_core_names_the_remedy() {
    let scratch = Scratch::empty();
    scratch.compile("divide", "-O");
    let mut linker = scratch.linker("libdivide.rlib --libllvm");
    linker.arg(Toolchain::Rust195.libllvm().unwrap()).env_remove("RUSTC").env("PATH", "");
    let phrases = ["undefined symbol `core::panicking::", "rustup target add nvptx64-nvidia-cuda"];
    scratch.refuses_with(&mut linker, &phrases);
}

#[test]
fn paths_may_hold_spaces_and_need_not_be_utf8() {
    let scratch = Scratch::new();
    let [input, output, ir] =
        [&b"a b/lib\xff k.rlib"[..], b"a b/\xfe.ptx", b"\xfd.ll"].map(OsStr::from_bytes);
    scratch.write(input, scratch.bytes("libkernels.rlib"));
    let mut linker = scratch.linker("libhelper.rlib");
    linker.arg(input).arg("-o").arg(output).arg(OsStr::from_bytes(b"--emit=ptx,llvm-ir=\xfd.ll"));
    linker.succeeds();
    assert_holds(&scratch.ptx(output), &[".entry shuffle("]);
    assert_holds(&scratch.text(ir), &["@shuffle("]);
}

#[test]
fn textual_ir_may_be_saved_in_any_editor() {
    let scratch = Scratch::new();
    let expected = scratch.link("fill.ll");
    let marked = format!("\u{feff}{KERNEL_IR}");
    for text in [
        &KERNEL_IR.replace('\n', "\r\n"),
        &KERNEL_IR.replace('\n', "\n\n \n"),
        KERNEL_IR.trim(),
        &marked,
    ] {
        scratch.write("fill.ll", text);
        assert_eq!(scratch.link("fill.ll"), expected, "{text:?}");
    }
}

#[test]
fn what_is_no_input_is_named() {
    let scratch = Scratch::new();
    scratch.write("empty.bc", "");
    scratch.write("notes.txt", "\nbuy milk\n");
    scratch.write("picture.png", b"\x89PNG\r\n\x1a\n\0\0");
    scratch.write("unsound.ll", "define void @f() {\n  %x = add i32 %x, 1\n  ret void\n}");
    scratch.command("mkfifo", "pipe").succeeds();
    scratch.llvm_tool("llvm-ar", "rcT thin.a kernels.bc");
    scratch.refuses("absent.rlib", &["cannot read absent.rlib: No such file"]);
    scratch.refuses(".", &[".: it is not a regular file"]);
    scratch.refuses("pipe", &["pipe: it is not a regular file"]);
    scratch.refuses("empty.bc", &["empty.bc: it is empty", "rebuild it"]);
    scratch.refuses("notes.txt", &["it is not valid LLVM IR", "notes.txt:2:1"]);
    scratch.refuses("unsound.ll", &["unsound.ll: it is not valid LLVM IR", "%x = add"]);
    scratch.refuses("picture.png", &["picture.png: it is not LLVM bitcode, LLVM IR or an archive"]);
    scratch.refuses("thin.a", &["thin.a: it is a thin archive", "pass the members"]);
}

#[test]
fn a_truncated_file_or_member_is_named() {
    let scratch = Scratch::new();
    let (bitcode, rlib) = (scratch.bytes("kernels.bc"), scratch.bytes("libkernels.rlib"));
    scratch.write("cut.bc", &bitcode[..bitcode.len() / 2]);
    scratch.refuses("cut.bc", &["cut.bc: it is truncated or damaged", "rebuild it"]);
    scratch.archive(
        "lib.a",
        &[("helper.o", scratch.bytes("helper.bc")), ("cut.o", scratch.bytes("cut.bc"))],
    );
    scratch.refuses("lib.a", &["lib.a(cut.o): it is truncated or damaged"]);
    for length in [9, 30, 80, rlib.len() / 2, rlib.len() - 100] {
        scratch.write("cut.rlib", &rlib[..length]);
        scratch.refuses("cut.rlib", &["cut.rlib: it is truncated or damaged"]);
    }
}

#[test]
fn code_for_another_target_says_which() {
    let (scratch, host) = (Scratch::empty(), Toolchain::host());
    scratch.compile_for("helper", "--emit=link,obj,llvm-bc,llvm-ir");
    scratch.refuses("helper.o", &["helper.o: it was built for x86_64 (ELF)", REMEDY]);
    scratch
        .refuses("libhelper.rlib", &["libhelper.rlib(helper.", "built for x86_64 (ELF)", REMEDY]);
    scratch.refuses("helper.bc", &[&format!("helper.bc: it was built for {host}"), REMEDY]);
    scratch.refuses("helper.ll", &[&format!("helper.ll: it was built for {host}"), REMEDY]);

    scratch.write("other.ll", "target triple = \"nvptx-nvidia-cuda\"");
    scratch.refuses("other.ll", &["built for nvptx-nvidia-cuda", REMEDY]);
    scratch.write("empty.ll", "\n");
    for (triple, name) in [
        ("aarch64-linux-gnu", "aarch64 (ELF)"),
        ("aarch64-apple-darwin", "macOS"),
        ("x86_64-pc-windows-msvc", "Windows"),
        ("wasm32", "wasm32"),
    ] {
        scratch.llvm_tool("llc", &format!("empty.ll -mtriple={triple} -filetype=obj -o other.o"));
        scratch.refuses("other.o", &[&format!("other.o: it was built for {name}"), REMEDY]);
    }
}

#[test]
fn size_has_a_limit() {
    let scratch = Scratch::empty();
    File::create(scratch.path("sparse.a")).unwrap().set_len((4 << 30) + 1).unwrap();
    scratch.refuses("sparse.a", &["sparse.a: it is over the limit of 4 GiB"]);
}
