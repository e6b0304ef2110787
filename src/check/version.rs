//! The PTX version that the module's data, parameters and debug info need.

use super::limits::{SMALL_PARAMETERS, parameter_size};
use crate::error::{Result, Uses};
use crate::program::{DebugInfo, Locator, Program};
use crate::symbol::demangle;
use crate::target::{PtxVersion, Request, Target};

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
    if program.debug_info == DebugInfo::Full {
        let what = "debug info, which --strip-debug drops,".into();
        target = request.raise(target, PtxVersion(70), || (what, Uses::default()))?;
    }
    Ok(target)
}
