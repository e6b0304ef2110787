//! The allocator's glue, which rustc generates only when it drives the link itself.

use super::{call, define};
use crate::llvm::{Module, Type, TypeKind, Value};
use crate::symbol::rust_path;

pub(super) fn supply_shims(module: &Module<'_>) {
    for function in module.functions().filter(|function| function.is_declaration()) {
        let path = rust_path(&function.name()).unwrap_or_default();
        let Some(name) = path.strip_prefix("__rustc::__rust_") else { continue };
        let traps = name == "alloc_error_handler";
        let is_flag = name.starts_with("no_alloc_shim") || name.starts_with("alloc_error_handler_should");
        if !traps && !is_flag {
            continue;
        }
        let (signature, void) = (function.value_type(), Type::void(module.context));
        let shim = define(module, signature, |builder, _| match signature.result() {
            _ if traps => call(module, builder, "llvm.trap", void, &[]),
            result if result.kind() == TypeKind::Void => call(module, builder, "llvm.donothing", void, &[]),
            result => Value::zero(result),
        });
        function.hand_over_to(*shim);
    }
}
