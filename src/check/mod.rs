//! Refuses at link time what ptxas or the driver would refuse at load time.
//!
//! Each fault is looked for at the first stage that can see all of it.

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
use crate::llvm::Module;
use crate::model::Program;
use crate::ptx::{ItemKind, Piece, Ptx};
use crate::syntax::is_spellable;
use crate::target::Arch;

/// What the optimiser could hide. Undefined symbols are described now, while the functions that
/// refer to them are still there.
pub(crate) fn as_written(program: &mut Program<'_>) -> Result<()> {
    symbols::note_undefined(program);
    let mut errors = symbols::unspellable(program);
    errors.extend(kernels::returning_values(program));
    errors.extend(statics::meaningless(program));
    errors.extend(statics::constant_stores(program));
    fail_with_undefined(program, errors)
}

/// What takes the whole program to tell. It also raises the PTX version to what all units need.
pub(crate) fn as_inlined(program: &mut Program<'_>) -> Result<()> {
    let mut errors = statics::shared_addresses(program);
    errors.extend(limits::exceeded(program, program.settings.target.arch));
    // No unit could be compiled with an undefined name that PTX cannot spell.
    errors.extend(symbols::take_undefined(program, |module, name| {
        !is_spellable(name) && is_used(module, name)
    }));
    fail_with_undefined(program, errors)?;
    version::raise_for_data(program)?;
    assembly_version::raise(program);
    Ok(())
}

/// A unit's code after its last pass. It also raises the unit's PTX version to what that needs.
pub(crate) fn as_optimised(unit: &mut Program<'_>) -> Result<()> {
    let mut errors = statics::constant_stores(unit);
    errors.extend(wide::quad_floats(unit));
    Error::all(errors)?;
    version::raise_for_atomics(unit)?;
    probe::raise_for_operations(unit)
}

/// A unit's PTX.
pub(crate) fn as_emitted(piece: &Piece, arch: Arch) -> Result<()> {
    Error::all(emitted::faults(piece, arch))
}

/// The finished module. Only now is it known which undefined symbols are still used.
pub(crate) fn as_joined(ptx: &Ptx, program: &mut Program<'_>) -> Result<()> {
    let is_extern = |_: &Module, name: &str| {
        ptx.items.iter().any(|it| it.kind == ItemKind::Extern && it.name == name)
    };
    Error::all(symbols::take_undefined(program, is_extern))
}

/// Once a link must fail, the undefined symbols are listed too, so that one run shows them all.
fn fail_with_undefined(program: &mut Program<'_>, mut errors: Vec<Error>) -> Result<()> {
    if !errors.is_empty() {
        errors.extend(symbols::take_undefined(program, is_used));
    }
    Error::all(errors)
}

fn is_used(module: &Module<'_>, name: &str) -> bool {
    module.global(name).is_some_and(|global| global.is_used())
}
