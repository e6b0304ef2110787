//! Kernels that no launch could call.

use crate::error::{Error, Uses};
use crate::llvm::{Function, TypeKind};
use crate::model::Program;
use crate::names::demangle;

pub(super) fn returning_values(program: &Program<'_>) -> Vec<Error> {
    let returns_value = |it: &Function| it.value_type().result().kind() != TypeKind::Void;
    let kernels = program.module.functions().filter(|function| function.is_kernel());
    let error = |kernel: Function| Error::Unsupported {
        what: format!("kernel `{}` returns a value", demangle(&kernel.name())),
        users: Uses::default(),
        help: "a launch has no result: store the value through a pointer parameter",
    };
    kernels.filter(returns_value).map(error).collect()
}
