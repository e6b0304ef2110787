//! Holds what a module computed against what its script expects.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toolbox::files_with_extension;

use crate::all_of;
use crate::launcher::Machine;
use crate::number::numbers;
use crate::replay::{self, Buffers};
use crate::script::{Argument, Buffer, Element, Expected, Launch, Tolerance};

pub(crate) const SCRIPT_FILE: &str = "script";

/// Runs the script in `dir` on each module there, and reports every kernel that is wrong.
pub(crate) fn check(dir: &Path, machine: Machine) -> Result<()> {
    let script = fs::read(dir.join(SCRIPT_FILE));
    let script = script.with_context(|| format!("no script in {}", dir.display()))?;
    let script: Vec<Launch> = borsh::from_slice(&script)?;
    let modules = files_with_extension(dir, "ptx")?;
    ensure!(!script.is_empty() && !modules.is_empty(), "nothing to run");

    let mut first_outcome = None;
    all_of(modules.iter().map(|ptx| {
        let outcome = run(&script, ptx, machine).with_context(|| ptx.display().to_string())?;
        let first = first_outcome.get_or_insert_with(|| outcome.clone());
        let launches = script.iter().zip(&outcome).zip(first);
        all_of(launches.map(|((launch, found), first)| {
            check_launch(launch, found, first)
                .with_context(|| format!("{}: kernel `{}`", ptx.display(), launch.kernel))
        }))
    }))
}

fn run(script: &[Launch], ptx: &Path, machine: Machine) -> Result<Vec<Buffers>> {
    let mut buffers = Vec::new();
    for launches in script.split_inclusive(|launch| launch.traps) {
        let outcome = replay::run(machine, ptx, launches)?;
        let expected: String = launches.iter().map(|launch| &*launch.prints).collect();
        let printed = outcome.printed;
        ensure!(printed == expected, "printed {printed:?}, not {expected:?}");
        buffers.extend(outcome.launches);
    }
    Ok(buffers)
}

fn buffers(launch: &Launch) -> impl Iterator<Item = &Buffer> {
    launch.arguments.iter().filter_map(|argument| match argument {
        Argument::Buffer(buffer) => Some(buffer),
        Argument::Value(_) => None,
    })
}

fn check_launch(launch: &Launch, found: &Buffers, in_first_build: &Buffers) -> Result<()> {
    for ((buffer, found), first) in buffers(launch).zip(found).zip(in_first_build) {
        let (expected, tolerance) = match &buffer.expected {
            Expected::Unchanged => (&buffer.initial, Tolerance::Exact),
            Expected::Values(values, tolerance) => (values, *tolerance),
            Expected::SameInEveryBuild => {
                ensure!(*found != buffer.initial, "it wrote nothing");
                (first, Tolerance::Exact)
            }
        };
        if found != expected {
            check_values(launch, buffer.element, found, expected, tolerance)?;
        }
    }
    Ok(())
}

fn check_values(
    launch: &Launch,
    element: Element,
    found: &[u8],
    expected: &[u8],
    tolerance: Tolerance,
) -> Result<()> {
    let count = found.len() / element.size();
    let pairs = numbers(element, found).zip(numbers(element, expected));
    let wrong: Vec<_> = pairs
        .enumerate()
        .filter(|&(_, (found, expected))| !found.matches(expected, tolerance))
        .collect();
    let Some((index, (found, expected))) = wrong.first() else {
        return Ok(());
    };
    let inputs = launch.cases.map(|cases| {
        let case = index * cases / count;
        let inputs =
            buffers(launch).filter(|buffer| matches!(buffer.expected, Expected::Unchanged));
        let inputs = inputs.flat_map(|buffer| {
            let size = buffer.initial.len() / cases;
            numbers(buffer.element, &buffer.initial[case * size..][..size])
        });
        format!(", for the inputs {:?}", inputs.collect::<Vec<_>>())
    });
    bail!(
        "{} of {count} values differ ({tolerance:?}); value {index} is {found:?}, not {expected:?}{}",
        wrong.len(),
        inputs.unwrap_or_default()
    )
}
