//! The PTX version that the module's data, parameters, atomics and debug info need.

use super::limits::{SMALL_PARAMETERS, parameter_size};
use super::wide::{WIDE_ATOMIC, is_wide_atomic};
use crate::error::{Result, Uses};
use crate::model::{Program, uses_at, uses_of};
use crate::names::demangle;
use crate::settings::DebugInfo;
use crate::target::{Arch, PtxVersion};

pub(super) fn raise_for_data(program: &mut Program<'_>) -> Result<()> {
    let Program { module, settings, .. } = program;
    let is_large = |it: &_| parameter_size(module, *it) > SMALL_PARAMETERS;
    if let Some(kernel) = module.functions().filter(|it| it.is_kernel()).find(is_large) {
        let name = demangle(&kernel.name());
        let what = format!("kernel `{name}`, with over {SMALL_PARAMETERS} bytes of parameters,");
        settings.require(PtxVersion(81), || (what, Uses::default()))?;
    }
    if let Some(variable) = module.variables().find(|&it| module.has_packed_pointer(it)) {
        let what = format!("the pointer in packed static `{}`", demangle(&variable.name()));
        settings.require(PtxVersion(71), || (what, uses_of(*variable)))?;
    }
    if settings.debug_info == DebugInfo::Full {
        let what = "debug info, which --strip-debug drops,".into();
        settings.require(PtxVersion(70), || (what, Uses::default()))?;
    }
    Ok(())
}

/// LLVM 22 and 23 settle for 8.3, which lacks the system scope. Before sm_90, none will do.
pub(super) fn raise_for_atomics(unit: &mut Program<'_>) -> Result<()> {
    let Program { module, settings, .. } = unit;
    if settings.target.arch >= Arch::sm(90)
        && let Some(atomic) = module.instructions().find(|&it| is_wide_atomic(module, it))
    {
        settings.require(PtxVersion(84), || (WIDE_ATOMIC.into(), uses_at([atomic])))?;
    }
    Ok(())
}
