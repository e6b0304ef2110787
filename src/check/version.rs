//! The PTX version that the module's data, parameters, atomics and debug info need.

use super::limits::{SMALL_PARAMETERS, parameter_size};
use super::wide::{WIDE_ATOMIC, is_wide_atomic};
use crate::error::{Result, Uses};
use crate::program::{DebugInfo, Locator, Program};
use crate::symbol::demangle;
use crate::target::{Arch, PtxVersion, Request, Target};

pub(super) fn for_module<'c>(
    program: &Program<'c>,
    locator: &Locator<'_, 'c>,
    request: &Request,
) -> Result<Target> {
    let (module, mut target) = (&program.module, request.lowest);
    let is_large = |it: &_| parameter_size(module, *it) > SMALL_PARAMETERS;
    if let Some(kernel) = module.functions().filter(|it| it.is_kernel()).find(is_large) {
        let what = format!(
            "kernel `{}`, with over {SMALL_PARAMETERS} bytes of parameters,",
            demangle(&kernel.name())
        );
        target = request.raise(target, PtxVersion(81), || (what, Uses::default()))?;
    }
    if let Some(variable) = module.variables().find(|&variable| module.has_packed_pointer(variable))
    {
        let what = format!("the pointer in packed static `{}`", demangle(&variable.name()));
        target = request.raise(target, PtxVersion(71), || (what, locator.uses_of(*variable)))?;
    }
    // LLVM 22 and 23 settle for 8.3, which lacks the system scope. Before sm_90, none will do.
    if target.arch >= Arch::sm(90)
        && let Some(atomic) = module.instructions().find(|&it| is_wide_atomic(module, it))
    {
        let need = || (WIDE_ATOMIC.into(), locator.at([atomic]));
        target = request.raise(target, PtxVersion(84), need)?;
    }
    if program.debug_info == DebugInfo::Full {
        let what = "debug info, which --strip-debug drops,".into();
        target = request.raise(target, PtxVersion(70), || (what, Uses::default()))?;
    }
    Ok(target)
}
