//! Checks a few generated programs, and that the generator can find and shrink a fault.
//! docs/generated-programs.md describes it.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use generator::{Campaign, Case, FailureKind};
use libtest_mimic::{Arguments, Trial};
use toolbox::{fresh_dir, run};

const LINKER: &str = env!("CARGO_BIN_EXE_rust-ptx-linker");
const SEEDS: Range<u64> = 0..24;
/// The seed whose PTX is tampered with. Its program must have an `xor` that matters.
const VICTIM: u64 = 1;

/// Makes every `xor` in the output an `or`.
const MISCOMPILE: &str = r#"sed -i 's/\bxor\./or./' "$ptx""#;

fn main() -> ExitCode {
    let mut trials: Vec<Trial> =
        SEEDS.map(|seed| trial(&format!("seed_{seed}"), move || check_seed(seed))).collect();
    trials.extend([
        trial("a_seed_decides_its_program", a_seed_decides_its_program),
        trial("tells_failures_apart", tells_failures_apart),
        trial("shrinks_a_wrong_value", shrinks_a_wrong_value),
    ]);
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: &str, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

fn scratch_dir(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated").join(name)
}

fn check_seed(seed: u64) -> Result<()> {
    let campaign =
        Campaign { linker: LINKER.into(), failures_dir: scratch_dir("seeds"), shrink: false };
    if let Some(failure) = campaign.check(seed)? {
        bail!(
            "{failure}\nIts files are in {}. To shrink it: cargo xtask generate 1 --first {seed}",
            campaign.dir_of(seed).display()
        );
    }
    Ok(())
}

fn a_seed_decides_its_program() -> Result<()> {
    let source = |seed| Case::new(seed).source();
    for seed in SEEDS {
        ensure!(source(seed) == source(seed), "seed {seed} gives two programs");
        ensure!(source(seed) != source(seed + 1), "seed {seed} gives the next seed's program");
    }
    Ok(())
}

/// A campaign whose linker runs the real one, and then a shell command that can name `$ptx`.
fn tampering(name: &str, command: &str) -> Result<Campaign> {
    let dir = scratch_dir(name);
    fresh_dir(&dir)?;
    let linker = dir.join("linker.sh");
    let script = format!(
        r#"#!/bin/sh
        '{LINKER}' "$@" || exit
        while [ "$1" != -o ]; do shift; done
        ptx=$2
        {command}"#
    );
    fs::write(&linker, script)?;
    fs::set_permissions(&linker, fs::Permissions::from_mode(0o755))?;
    Ok(Campaign { linker, failures_dir: dir, shrink: false })
}

fn tells_failures_apart() -> Result<()> {
    for (command, expected) in [
        ("exit 1", FailureKind::Link),
        (r#"echo nonsense >> "$ptx""#, FailureKind::Ptxas),
        (r#"sed -i 's/\bret;/brkpt; ret;/' "$ptx""#, FailureKind::UnknownPtx),
        (r#"sed -i 's/\bret;/trap;/' "$ptx""#, FailureKind::Fault),
        (MISCOMPILE, FailureKind::WrongValue),
    ] {
        let tally = tampering("kinds", command)?.run(VICTIM..VICTIM + 1, 1, |_, _| ())?;
        ensure!(tally.failed.keys().eq([&expected]), "after `{command}`, the tally is\n{tally}");
    }
    Ok(())
}

fn shrinks_a_wrong_value() -> Result<()> {
    let campaign = Campaign { shrink: true, ..tampering("shrinking", MISCOMPILE)? };
    let failure = campaign.check(VICTIM)?.context("the wrong linker passed")?;
    ensure!(failure.kind == FailureKind::WrongValue, "{failure}");

    let dir = campaign.dir_of(VICTIM);
    let outputs = |file| -> Result<usize> {
        let source = fs::read_to_string(dir.join(file))?;
        Ok(source.lines().filter(|line| line.contains("out.add(")).count())
    };
    let (before, after) = (outputs("original.rs")?, outputs("kernel.rs")?);
    ensure!(before > 5 && after <= 2, "{before} outputs shrank to {after}");

    // The recorded command must build the same PTX again.
    let ptx = dir.join("kernel.ptx");
    let recorded = fs::read(&ptx)?;
    fs::remove_file(&ptx)?;
    run(Command::new("sh").arg(dir.join("link.sh")))?;
    ensure!(fs::read(&ptx)? == recorded, "link.sh builds other PTX");
    Ok(())
}
