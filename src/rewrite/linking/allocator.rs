//! The allocator's glue, which rustc generates only when it drives the link itself.

use crate::llvm::{Function, Module, Type, Value};
use crate::names::rust_path;
use crate::rewrite::build::{call, define};

/// The first is called before each allocation only to force a link error if the glue is missing, and
/// need do nothing. The second says whether running out of memory should panic, and zero means no.
const FLAGS: [&str; 2] = ["no_alloc_shim_is_unstable", "alloc_error_handler_should_panic"];

pub(crate) fn supply_shims(module: &Module<'_>) {
    for function in module.functions() {
        let name = function.name();
        let path = name.contains("__rust_").then(|| rust_path(&name)).flatten().unwrap_or_default();
        match path.strip_prefix("__rustc::__rust_") {
            Some("alloc_error_handler") if function.is_declaration() => {
                supply(module, function, "llvm.trap");
            }
            Some("alloc_error_handler") => bypass_if_broken(function),
            Some(flag)
                if function.is_declaration() && FLAGS.iter().any(|it| flag.starts_with(it)) =>
            {
                supply(module, function, "llvm.donothing");
            }
            _ => {}
        }
    }
}

/// Defines `function` as one that calls an intrinsic, and returns zero if anything.
fn supply<'c>(module: &Module<'c>, function: Function<'c>, intrinsic: &str) {
    let (signature, void) = (function.value_type(), Type::void(module.context));
    let shim = define(module, signature, |builder, _| {
        match (call(module, builder, intrinsic, void, &[]), signature.result()) {
            (nothing, result) if result == void => nothing,
            (_, result) => Value::zero(result),
        }
    });
    function.hand_over_to(*shim);
}

/// rustc 1.93 gives this shim no parameters, and counts on registers to carry the arguments on.
fn bypass_if_broken(shim: Function<'_>) {
    let forwarded = shim.instructions().next().and_then(|first| first.as_call());
    if let Some(call) = forwarded.filter(|_| shim.parameters().is_empty()) {
        shim.replace_with(call.callee());
    }
}
