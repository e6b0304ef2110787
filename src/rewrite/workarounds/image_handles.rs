//! LLVM 20 to 23 crash on a texture or surface handle unless it comes straight from a simple load,
//! such as that of a parameter (llvm-project 166167).
//!
//! So each such instruction goes into a function of its own, which ptxas inlines.

use crate::llvm::{Call, Module};
use crate::rewrite::build::define;

const FAMILIES: [&str; 6] = ["tex.", "tld4.", "txq.", "suld.", "sust.", "suq."];

pub(crate) fn pass_as_parameters(module: &Module<'_>) {
    for intrinsic in module.functions().filter(|function| function.is_intrinsic()) {
        let name = intrinsic.name();
        let family = name.strip_prefix("llvm.nvvm.").unwrap_or_default();
        if !FAMILIES.iter().any(|start| family.starts_with(start)) {
            continue;
        }
        let mut calls = intrinsic.calls();
        calls.retain(|&call| !names_variable(call));
        let wrapper = define(module, intrinsic.value_type(), |builder, parameters| {
            builder.call(intrinsic, parameters).value()
        });
        for call in calls {
            call.set_callee(wrapper.value());
        }
    }
}

/// Whether the handle is that of a texture or surface variable, whose name LLVM must get to see.
fn names_variable(call: Call<'_>) -> bool {
    let source = call.operand(0).as_call().and_then(Call::intrinsic);
    source.is_some_and(|name| name.starts_with("llvm.nvvm.texsurf.handle"))
}
