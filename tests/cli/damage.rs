//! Inputs with bytes changed at random: the linker may refuse one, but never dies or hangs.
//!
//! `DAMAGED_INPUTS=10000 cargo test --test cli damage -- --nocapture` runs more, and prints the
//! counts. An input that fails the test stays in `target/tmp/damage`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Output;
use std::{env, fs};

use fastrand::Rng;
use rustix::process::Resource;

use crate::support::{Run, Scratch};

/// Shared among the four tests.
const DEFAULT_INPUTS: u64 = 240;
/// Above the linker's own cap, which is under test. This one only protects the machine.
const MEMORY_CAP: u64 = 6 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Linked,
    Refused,
    /// LLVM crashed, and the linker reported it.
    CrashCaught,
    PtxasRefused,
    Panicked,
    KilledOrHung,
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..bytes.len());
    match rng.u8(..10) {
        0 => bytes.truncate(at),
        1 => bytes[at..].iter_mut().take(rng.usize(1..16)).for_each(|byte| *byte = 0xff),
        2..=4 => {
            for _ in 0..rng.usize(1..5) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.u8(..);
            }
        }
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
}

fn judge(scratch: &Scratch, output: &Output) -> Outcome {
    let message = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        _ if message.contains("panicked at") => Outcome::Panicked,
        Some(0) if toolbox::assemble(&scratch.path("out.ptx")).is_ok() => Outcome::Linked,
        Some(0) => Outcome::PtxasRefused,
        Some(1) if message.contains("if an input is damaged") => Outcome::CrashCaught,
        Some(1) if message.contains("error: ") => Outcome::Refused,
        _ => Outcome::KilledOrHung,
    }
}

fn survives(scratch: &Scratch, input: &str, options: &str) {
    let total = env::var("DAMAGED_INPUTS").map_or(DEFAULT_INPUTS, |count| count.parse().unwrap());
    let (intact, arguments) = (scratch.bytes(input), format!("{input} {options}"));
    scratch.link(&arguments);

    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("damage").join(input);
    toolbox::fresh_dir(&kept).unwrap();
    let mut counts = BTreeMap::<_, u32>::new();
    for seed in 0..total / 4 {
        let mut bytes = intact.clone();
        damage(&mut bytes, &mut Rng::with_seed(seed));
        scratch.write(input, &bytes);
        let output = scratch.linker(&arguments).limit(Resource::Data, MEMORY_CAP).output().unwrap();
        let outcome = judge(scratch, &output);
        *counts.entry(outcome).or_default() += 1;
        if outcome >= Outcome::PtxasRefused {
            fs::write(kept.join(format!("{outcome:?}-{seed}")), bytes).unwrap();
        }
    }
    println!("{arguments}: {counts:?}");
    assert!(counts.contains_key(&Outcome::Refused), "the damage does no harm");
    // Damage can also give valid IR that no compiler writes, and PTX that ptxas refuses.
    let survived = counts.keys().all(|&outcome| outcome <= Outcome::PtxasRefused);
    assert!(survived, "{counts:?}; the inputs are in {}", kept.display());
}

fn varied(name: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("varied", &format!("-O --emit=llvm-bc={name} {flags}"));
    scratch
}

#[test]
fn bitcode() {
    survives(&varied("plain.bc", ""), "plain.bc", "-O3");
}

#[test]
fn bitcode_with_debug_info() {
    survives(&varied("debug.bc", "-g"), "debug.bc", "--debug");
}

#[test]
fn rlib() {
    survives(&Scratch::new(), "libkernels.rlib", "libhelper.rlib");
}

#[test]
fn archive_with_line_tables() {
    let scratch = varied("a_member_with_a_long_name.bc", "-Cdebuginfo=line-tables-only");
    scratch.llvm_tool("llvm-ar", "rcs lib.a a_member_with_a_long_name.bc helper.bc");
    survives(&scratch, "lib.a", "-O3 --debug");
}
