//! Output is written whole or not at all, and no input is overwritten.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Resource, Signal, kill_process};

use crate::support::{RLIBS, Run, Scratch, assert_holds};

#[test]
fn stdout_and_the_null_device_are_outputs() {
    let scratch = Scratch::new();
    let (expected, before) = (scratch.link(RLIBS), scratch.files());
    assert_eq!(scratch.linker(&format!("{RLIBS} -o -")).succeeds(), expected);
    assert_eq!(scratch.linker(&format!("{RLIBS} -o /dev/null")).succeeds(), "");
    assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
    assert_eq!(scratch.files(), before);
}

#[test]
fn a_log_behind_a_descriptor_keeps_what_it_held() {
    let scratch = Scratch::new();
    let ptx = scratch.link("fill.ll");
    scratch.symlink("alias", "/dev/stdout");
    for (path, append) in [("/dev/stdout", true), ("/dev/fd/1", false), ("alias", true)] {
        scratch.write("log", "");
        let mut log = File::options().write(true).append(append).open(scratch.path("log")).unwrap();
        log.write_all(b"before\n").unwrap();
        scratch.linker(&format!("fill.ll -o {path}")).stdout(log.try_clone().unwrap()).succeeds();
        log.write_all(b"after\n").unwrap();
        assert_eq!(scratch.text("log"), format!("before\n{ptx}after\n"));
    }
}

#[test]
fn an_output_keeps_its_mode() {
    let scratch = Scratch::new();
    scratch.link("fill.ll");
    for mode in [0o600, 0o755, 0o666] {
        fs::set_permissions(scratch.path("out.ptx"), Permissions::from_mode(mode)).unwrap();
        scratch.link(RLIBS);
        assert_eq!(scratch.path("out.ptx").metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_table_of_other_inputs_statics_gives_the_same_bytes_every_time() {
    let scratch = Scratch::empty();
    let names: Vec<_> = (0..40).map(|number| format!("@ENTRY{number}")).collect();
    let each = |line: &str| names.iter().map(|name| line.replace('@', name)).collect::<String>();
    scratch.write("entries.ll", each("@ = global i32 7\n"));
    let table = format!("@TABLE = global [41 x ptr] [{}ptr null]\n", each("ptr @, "));
    scratch.write("table.ll", table + &each("@ = external global i32\n"));
    let link = || scratch.linker("table.ll entries.ll --export-symbol TABLE -o -").succeeds();
    let first = link();
    assert_holds(&first, &["ENTRY39"]);
    assert!((0..10).all(|_| link() == first));
}

#[test]
fn a_symbolic_link_is_written_through() {
    let scratch = Scratch::new();
    scratch.write("real/old.ptx", "old");
    scratch.symlink("out.ptx", "real/old.ptx");
    let ptx = scratch.link("fill.ll");
    assert_eq!(scratch.text("real/old.ptx"), ptx);
}

#[test]
fn a_failed_link_leaves_the_last_good_output() {
    let scratch = Scratch::new();
    let good = scratch.link("fill.ll");
    scratch.refuses("kernels.bc --emit ptx,llvm-ir --map out.map", &["undefined symbol"]);
    scratch
        .refuses(&format!("{RLIBS} --map /dev/full"), &["cannot write /dev/full: No space left"]);
    scratch.refuses(
        &format!("{RLIBS} --map absent/out.map"),
        &["cannot write absent/out.map: No such"],
    );
    scratch.refuses(&format!("{RLIBS} --map ."), &["cannot write .: Is a directory"]);
    scratch.refuses(&format!("{RLIBS} --map absent/"), &["cannot write absent/"]);
    let mut cramped = scratch.linker(RLIBS);
    scratch.refuses_with(
        cramped.limit(Resource::Fsize, 100),
        &["cannot write out.ptx: File too large"],
    );
    assert_eq!(scratch.text("out.ptx"), good);
}

#[test]
fn a_full_stdout_is_an_error_and_a_full_stderr_changes_no_status() {
    let scratch = Scratch::new();
    let full = || File::options().write(true).open("/dev/full").unwrap();
    scratch.linker("fill.ll -o -").stdout(full()).fails(1, &["cannot write stdout: No space left"]);
    // The last has no kernel, which earns a warning.
    for (arguments, status) in [("absent.bc", 1), ("--wrong", 2), ("helper.bc", 0)] {
        assert_eq!(scratch.linker(arguments).stderr(full()).status().unwrap().code(), Some(status));
    }
}

#[test]
fn a_link_stopped_while_it_writes_changes_nothing() {
    let scratch = Scratch::new();
    let table = format!("@TABLE = global [200000 x i8] c\"{}\"", "x".repeat(200_000));
    scratch.write("table.ll", table);
    let (good, before) = (scratch.link("fill.ll"), scratch.files());
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        // The IR is more than a pipe holds, so the linker cannot finish until it is all read.
        let mut linker = scratch.linker("table.ll --export-symbol TABLE --emit ptx,llvm-ir=-");
        let mut child = linker.stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(scratch.text("out.ptx"), good);
        assert_eq!(scratch.files(), before);
    }
}

#[test]
fn a_reader_of_the_old_output_never_sees_the_new() {
    let scratch = Scratch::new();
    let old = scratch.link("fill.ll");
    let reader = File::open(scratch.path("out.ptx")).unwrap();
    assert_holds(&scratch.link(RLIBS), &[".entry shuffle("]);
    assert_eq!(std::io::read_to_string(reader).unwrap(), old);
}

#[test]
fn no_input_is_overwritten_under_any_name() {
    let scratch = Scratch::new();
    scratch.symlink("soft", "kernels.bc");
    fs::hard_link(scratch.path("kernels.bc"), scratch.path("hard")).unwrap();
    scratch.write("arguments", "-O1");
    let inputs = || ["kernels.bc", "fill.ll", "arguments"].map(|name| scratch.bytes(name));
    let before = inputs();
    for (options, output) in [
        ("-o ./kernels.bc", "./kernels.bc"),
        ("-o soft", "soft"),
        ("-o hard", "hard"),
        ("-o arguments", "arguments"),
        ("-o fill.ptx --emit ptx,llvm-ir", "fill.ll"),
        ("--map fill.ll", "fill.ll"),
    ] {
        let arguments = format!("kernels.bc helper.bc fill.ll @arguments {options}");
        scratch.refuses(&arguments, &[&format!("the output {output} is also an input")]);
    }
    assert_eq!(inputs(), before);
}
