//! `--panic=trap`: a call that starts a panic becomes a trap, so nothing refers to its message.

use super::{call, define};
use crate::llvm::{Builder, Function, Module, Type, TypeKind};
use crate::options::Panic;
use crate::symbol::{crate_of, rust_path};

pub(super) fn trap(module: &Module<'_>, panic: Panic) {
    if panic != Panic::Trap {
        return;
    }
    let void = Type::void(module.context);
    let starters: Vec<_> = module.functions().filter(|&function| starts_panic(function)).collect();
    for function in starters {
        for site in function.calls().into_iter().filter(|site| site.ty() == void) {
            let builder = Builder::before(module.context, *site);
            site.replace_with(call(module, &builder, "llvm.trap", void, &[]));
        }
        // For its address, and for a host that looks it up.
        let stub = define(module, function.value_type(), |builder, _| {
            call(module, builder, "llvm.trap", void, &[])
        });
        function.replace_with(stub.value());
    }
}

/// The handler, or one of the standard library's many ways into it. Those never return, and are
/// cold, which tells them from its generic code around a user's endless loop.
fn starts_panic(function: Function<'_>) -> bool {
    let Some(path) = rust_path(&function.name()) else { return false };
    let attributes = function.attributes();
    let is_cold = attributes.has("cold") || path.starts_with("core::panicking::");
    let is_standard = matches!(crate_of(&path), Some("core" | "alloc"));
    function.value_type().result().kind() == TypeKind::Void
        && (path == "__rustc::rust_begin_unwind"
            || is_standard && is_cold && attributes.has("noreturn"))
}
