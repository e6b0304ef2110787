//! Refuses at link time what ptxas or the driver would refuse at load time.

mod assembly_version;
mod emitted;
mod kernels;
mod limits;
mod probe;
mod statics;
mod symbols;
mod version;
mod wide;

use crate::error::{Error, Result};
use crate::input::Inputs;
use crate::llvm::guard;
use crate::options::Options;
use crate::program::Program;
use crate::ptx::Ptx;
use crate::target::{Arch, Request, Target};

pub(crate) use symbols::Undefined;

/// Checks what the optimiser could hide. Undefined symbols are described now, while the functions
/// that refer to them are still there, but count only if their uses survive.
pub(crate) fn before_optimising(
    program: &Program<'_>,
    inputs: &Inputs,
    options: &Options,
) -> Result<Undefined> {
    let _activity = guard::activity("checking the program");
    let locator = program.locator();
    let mut errors = symbols::unspellable(program, options);
    errors.extend(kernels::returning_values(program));
    errors.extend(statics::meaningless(program, &locator));
    errors.extend(statics::constant_stores(program, &locator));
    let undefined = Undefined::find(program, &locator, inputs, options);
    if errors.is_empty() {
        return Ok(undefined);
    }
    errors.extend(undefined.remaining(program));
    Err(Error::Several(errors))
}

/// Checks the code that is left, and returns the target with the PTX version that it needs.
pub(crate) fn after_optimising(
    program: &Program<'_>,
    undefined: Undefined,
    request: &Request,
) -> Result<Target> {
    let _activity = guard::activity("checking the optimised program");
    let locator = program.locator();
    let mut errors = undefined.remaining(program);
    errors.extend(statics::constant_stores(program, &locator));
    errors.extend(statics::shared_addresses(program, &locator));
    errors.extend(wide::quad_floats(program, &locator));
    errors.extend(limits::exceeded(program, request.lowest.arch));
    Error::all(errors)?;

    let target = version::for_module(program, &locator, request)?;
    let target = probe::for_operations(program, &locator, request, target)?;
    Ok(assembly_version::raise(program, request, target))
}

/// Checks the finished module.
pub(crate) fn after_emitting(ptx: &Ptx, program: &Program<'_>, arch: Arch) -> Result<()> {
    let _activity = guard::activity("checking the PTX");
    Error::all(emitted::faults(ptx, program, arch))
}
