//! Keeps the optimiser from copying a barrier into branches that threads take separately.
//!
//! LLVM spares only calls that are marked `convergent`. Its barrier intrinsics are, but rustc marks
//! neither the functions that reach them nor inline assembly, which may hold anything.

use crate::llvm::{Call, Function, Module};
use crate::symbol::DRIVER_FUNCTIONS;

const CONVERGENT: &str = "convergent";

pub(super) fn mark(module: &Module<'_>) {
    let (mut pending, mut indirect) = (Vec::new(), Vec::new());
    for call in module.instructions().filter_map(|instruction| instruction.as_call()) {
        if call.callee().as_inline_asm().is_some() {
            pending.push(call);
        } else if call.is_indirect() {
            indirect.push(call);
        }
    }
    for function in module.functions().filter(|&function| is_source(function)) {
        mark_function(function, &mut pending, &mut indirect);
    }
    while let Some(call) = pending.pop() {
        call.attributes().add(CONVERGENT);
        if !call.function().attributes().has(CONVERGENT) {
            mark_function(call.function(), &mut pending, &mut indirect);
        }
    }
}

/// A function that is convergent already, or whose body is out of sight.
fn is_source(function: Function<'_>) -> bool {
    let is_known = || function.is_intrinsic() || DRIVER_FUNCTIONS.contains(&&*function.name());
    function.attributes().has(CONVERGENT) || function.is_declaration() && !is_known()
}

fn mark_function<'c>(
    function: Function<'c>,
    pending: &mut Vec<Call<'c>>,
    indirect: &mut Vec<Call<'c>>,
) {
    function.attributes().add(CONVERGENT);
    pending.extend(function.calls());
    if function.is_address_taken() && !function.is_kernel() {
        pending.append(indirect);
    }
}
