//! The PTX version that the module's data, parameters and debug info need.

use super::limits::{SMALL_PARAMETERS, parameter_size};
use crate::error::{Result, Uses};
use crate::llvm::{Module, Value, Variable};
use crate::program::{DebugInfo, Locator, Program};
use crate::symbol::demangle;
use crate::target::{PtxVersion, Request, Target};

const POINTER_SIZE: u64 = 8;

pub(super) fn for_module<'c>(program: &Program<'c>, locator: &Locator<'_, 'c>, request: &Request) -> Result<Target> {
    let (module, mut target) = (&program.module, request.lowest);
    let is_large = |it: &_| parameter_size(module, *it) > SMALL_PARAMETERS;
    if let Some(kernel) = module.functions().filter(|it| it.is_kernel()).find(is_large) {
        let what = format!("kernel `{}`, with over {SMALL_PARAMETERS} bytes of parameters,", demangle(&kernel.name()));
        target = request.raise(target, PtxVersion(81), || (what, Uses::default()))?;
    }
    if let Some(variable) = module.variables().find(|&variable| has_packed_pointer(module, variable)) {
        let what = format!("the pointer in packed static `{}`", demangle(&variable.name()));
        target = request.raise(target, PtxVersion(71), || (what, locator.uses_of(*variable)))?;
    }
    if program.debug_info == DebugInfo::Full {
        let what = "debug info, which --strip-debug drops,".into();
        target = request.raise(target, PtxVersion(70), || (what, Uses::default()))?;
    }
    Ok(target)
}

/// Whether the static holds an address, and cannot be written as whole aligned words.
fn has_packed_pointer<'c>(module: &Module<'c>, variable: Variable<'c>) -> bool {
    let is_ragged = !module.size_of(variable.value_type()).is_multiple_of(POINTER_SIZE);
    let mut pending = Vec::from_iter(variable.initializer().map(|value| (value, 0)));
    while let Some((value, offset)) = pending.pop() {
        if value.is_aggregate_constant() {
            let parts = value.operands().enumerate();
            pending.extend(parts.map(|(index, part)| (part, offset + module.offset_of(value.ty(), index))));
        } else if is_address(value) && (is_ragged || !offset.is_multiple_of(POINTER_SIZE)) {
            return true;
        }
    }
    false
}

/// Plain data has no operands.
fn is_address(constant: Value<'_>) -> bool {
    constant.as_global().is_some() || constant.operands().len() > 0
}
