//! `--cache`: it saves work, and never changes or fails a link.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use rustix::process::Resource;
use toolbox::{TARGET, cuda};

use crate::support::{Run, Scratch};

const SOURCE: &str = include_str!("samples/many.rs");
const LINK: &str = "many.bc -O3";
const CACHED: &str = "many.bc -O3 --cache cache";

type Damage<'a> = &'a dyn Fn(&mut Vec<u8>);

/// What a link wrote, and the units that it had to compile, each by its first function.
struct Outcome {
    ptx: String,
    compiled: Vec<String>,
}

fn build(scratch: &Scratch, source: &str, flags: &str) {
    scratch.write("many.rs", source);
    let common = "many.rs --edition=2024 --crate-type=rlib -O -Ccodegen-units=1 --emit=llvm-bc";
    scratch.command("rustc", &format!("{common} --target={TARGET} {flags}")).succeeds();
}

fn sample() -> Scratch {
    let scratch = Scratch::empty();
    build(&scratch, SOURCE, "");
    scratch
}

fn link(scratch: &Scratch, arguments: &str) -> Outcome {
    let mut linker = scratch.linker(arguments);
    let log = toolbox::run(linker.env("RUST_PTX_LINKER_LOG", "trace")).unwrap().stderr;
    let log = String::from_utf8(log).unwrap();
    let units = log.lines().filter_map(|line| line.split_once("generating code for "));
    let mut compiled: Vec<_> = units.map(|(_, unit)| unit.to_owned()).collect();
    compiled.sort();
    Outcome { ptx: scratch.text("out.ptx"), compiled }
}

fn entries(scratch: &Scratch) -> Vec<PathBuf> {
    let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    list(scratch.path("cache")).flat_map(list).collect()
}

#[test]
fn the_bytes_are_the_same_with_a_cold_cache_a_warm_one_and_none() {
    let scratch = Scratch::empty();
    build(&scratch, SOURCE, "-Cdebuginfo=1");
    // They share one folder, so each must miss the entries of those before it.
    for settings in ["-O3", "-O0", "-O3 --debug", "-O3 --arch=sm_90", "-O3 --ftz", "-Oz"] {
        let expected = scratch.link(&format!("many.bc {settings}"));
        let cold = link(&scratch, &format!("many.bc {settings} --cache cache"));
        let warm = link(&scratch, &format!("many.bc {settings} --cache cache"));
        assert!(cold.compiled.len() > 5, "{settings}: {:?}", cold.compiled);
        assert_eq!(warm.compiled, [""; 0], "{settings}");
        assert!(cold.ptx == expected && warm.ptx == expected, "{settings}");
    }
}

/// The edit adds a constant, passes new values to a shared function, and moves the source below it.
#[test]
fn an_edit_to_one_kernel_recompiles_no_other() {
    let edited = SOURCE.replace(r#"b"edit this""#, r#"b"edited", b"with one more table""#);
    for flags in ["", "-Cno-prepopulate-passes"] {
        let scratch = Scratch::empty();
        build(&scratch, SOURCE, flags);
        let before = link(&scratch, CACHED);
        build(&scratch, &edited, flags);
        let after = link(&scratch, CACHED);
        assert_eq!(after.compiled, ["`first`", "`many::look_up`", "the statics"], "{flags}");
        assert_ne!(after.ptx, before.ptx);
        assert_eq!(after.ptx, scratch.link(LINK));
    }
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let scratch = sample();
    let cold = link(&scratch, CACHED);
    let another_entry = fs::read(&entries(&scratch)[0]).unwrap();
    let damages: [Damage; 4] = [
        &Vec::clear,
        &|bytes| bytes.truncate(bytes.len() / 2),
        &|bytes| bytes[40] ^= 1,
        &|bytes| *bytes = if *bytes == another_entry { Vec::new() } else { another_entry.clone() },
    ];
    for damage in damages {
        for entry in entries(&scratch) {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        let again = link(&scratch, CACHED);
        assert_eq!((&again.ptx, &again.compiled), (&cold.ptx, &cold.compiled));
        assert_eq!(link(&scratch, CACHED).compiled, [""; 0]);
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_speed() {
    let scratch = sample();
    let expected = scratch.link(LINK);
    scratch.write("a-file", "mine");
    assert_eq!(scratch.link(&format!("{LINK} --cache a-file")), expected);
    assert_eq!(scratch.text("a-file"), "mine");

    // A limit on the size of files cuts each write short, as a full disk does.
    let mut linker = scratch.linker(&format!("{CACHED} -o -"));
    assert_eq!(linker.limit(Resource::Fsize, 20).succeeds(), expected);
    assert_eq!(entries(&scratch), [""; 0].map(PathBuf::from));
}

#[test]
fn links_share_a_folder_while_it_is_being_deleted() {
    let scratch = sample();
    let expected = scratch.link(LINK);
    std::thread::scope(|scope| {
        let relink = || {
            for _ in 0..5 {
                assert_eq!(scratch.linker(&format!("{CACHED} -o -")).succeeds(), expected);
            }
        };
        let links = [(); 4].map(|()| scope.spawn(relink));
        while links.iter().any(|link| !link.is_finished()) {
            // This fails when a link adds a file at the same moment.
            let _ = fs::remove_dir_all(scratch.path("cache"));
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    });
}

#[test]
fn the_oldest_entries_go_when_the_folder_is_full_and_other_files_stay() {
    const MIB: u64 = 1 << 20;
    let scratch = sample();
    let shelves = || (0..16).map(|shelf| format!("cache/{shelf:x}"));
    // Sparse files fill each shelf to the brim, and take no room on the disk.
    for shelf in shelves() {
        scratch.write(format!("{shelf}/notes.txt"), "mine");
        for (name, size) in [("old", MIB), ("recent", 31 * MIB)] {
            let file = File::create(scratch.path(format!("{shelf}/ptx-cache-{name}"))).unwrap();
            file.set_len(size).unwrap();
            if name == "old" {
                file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            }
        }
    }
    link(&scratch, CACHED);
    assert_eq!(link(&scratch, CACHED).compiled, [""; 0]);

    let size: u64 = entries(&scratch).iter().map(|entry| entry.metadata().unwrap().len()).sum();
    assert!(size < 512 * MIB, "{size}");
    for shelf in shelves() {
        assert!(scratch.path(format!("{shelf}/ptx-cache-recent")).exists());
        assert_eq!(scratch.text(format!("{shelf}/notes.txt")), "mine");
    }
}

#[test]
fn a_cubin_is_reused_until_its_ptx_changes() {
    let scratch = sample();
    let real = cuda::root().unwrap().join("bin/ptxas");
    let runs = scratch.path("runs");
    let counting = format!("echo >> '{}'\nexec '{}' \"$@\"", runs.display(), real.display());
    scratch.script("toolkit/bin/ptxas", &counting);
    let linker = || -> Command {
        let mut linker = scratch.linker(&format!("{CACHED} --arch=sm_80 --emit=cubin=out.cubin"));
        linker.env("CUDA_PATH", scratch.path("toolkit"));
        linker
    };
    let cubin_and_runs = || {
        linker().succeeds();
        (scratch.bytes("out.cubin"), scratch.text("runs").lines().count())
    };

    let (first, runs) = cubin_and_runs();
    assert!(first.starts_with(b"\x7fELF") && runs == 1);
    assert_eq!(cubin_and_runs(), (first.clone(), 1));
    build(&scratch, &SOURCE.replace("edit this", "edited"), "");
    let (second, runs) = cubin_and_runs();
    assert!(second != first && runs == 2);
}
