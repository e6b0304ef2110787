//! What ptxas makes of a module.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::Regex;
use toolbox::cuda::assemble_with;

/// Each figure is a sum over the module, so that one kernel's cannot hide behind another's.
pub(super) struct MachineCode {
    pub(super) instructions: u64,
    pub(super) registers: u64,
    pub(super) stack_bytes: u64,
    /// Stored and loaded.
    pub(super) spill_bytes: u64,
    pub(super) ptxas_time: Duration,
}

impl MachineCode {
    pub(super) fn of(ptx: &Path) -> Result<Self> {
        let start = Instant::now();
        let cubin = assemble_with(ptx, &["--verbose"])?;
        let ptxas_time = start.elapsed();
        Ok(Self {
            instructions: count_instructions(&cubin.disassemble()?)?,
            registers: sum(r"Used (\d+) registers", &cubin.log)?,
            stack_bytes: sum(r"(\d+) bytes stack frame", &cubin.log)?,
            spill_bytes: sum(r"(\d+) bytes spill", &cubin.log)?,
            ptxas_time,
        })
    }
}

/// Leaves out the `NOP`s that pad each function.
fn count_instructions(disassembly: &str) -> Result<u64> {
    let instruction = Regex::new(r"(?m)^\s+/\*[0-9a-f]+\*/\s+[@\w]+")?;
    let found = instruction.find_iter(disassembly);
    Ok(found.filter(|line| !line.as_str().ends_with("NOP")).count() as u64)
}

fn sum(pattern: &str, log: &str) -> Result<u64> {
    let pattern = Regex::new(pattern)?;
    let numbers = pattern.captures_iter(log).map(|found| found[1].parse::<u64>());
    Ok(numbers.sum::<Result<_, _>>()?)
}
