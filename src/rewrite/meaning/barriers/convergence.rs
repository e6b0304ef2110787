//! Keeps our own optimiser from copying or moving a collective into a branch.
//!
//! LLVM spares only calls that are marked `convergent`. Its barrier intrinsics are, but not all of
//! its matrix ones. rustc marks neither the functions that reach them nor inline assembly, which
//! may hold anything.

use super::Collective;
use crate::analysis::Reaching;
use crate::llvm::Function;
use crate::model::{Program, Supplier};

const CONVERGENT: &str = "convergent";

pub(crate) fn mark_convergent(program: &mut Program<'_>) {
    let module = &program.module;
    let mut sources: Vec<_> =
        module.calls().filter(|call| call.callee().as_inline_asm().is_some()).collect();
    let mut is_reached_indirectly = false;
    for function in module.functions().filter(|&function| is_source(program, function)) {
        function.attributes().add(CONVERGENT);
        sources.extend(function.calls());
        is_reached_indirectly |= !function.is_kernel() && function.is_address_taken();
    }
    if is_reached_indirectly {
        sources.extend(module.calls().filter(|call| call.is_indirect()));
    }
    let reaching = Reaching::of(module, sources.into_iter().map(|call| *call).collect());
    for call in reaching.sites.iter().filter_map(|site| site.as_call()) {
        call.attributes().add(CONVERGENT);
    }
    for function in reaching.functions {
        function.attributes().add(CONVERGENT);
    }
}

/// A function that is convergent already, a collective, or one whose body is out of sight.
fn is_source(program: &Program<'_>, function: Function<'_>) -> bool {
    function.attributes().has(CONVERGENT)
        || match program.symbols.supplier(*function) {
            Supplier::Llvm => Collective::of_intrinsic(&function.name()).is_some(),
            Supplier::Module | Supplier::Driver => false,
            _ => true,
        }
}
