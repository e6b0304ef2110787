//! LLVM 20 to 23 take the index of an address that is in bounds to be positive. They then move a
//! constant out of a sum that wraps, as in `pointer.offset(i.wrapping_add(113) as isize)`.
//!
//! Such an address loses its promise to be in bounds, and a promise may always be dropped.

use crate::llvm::{Instruction, Module, Opcode, TypeKind, Value};

pub(crate) fn protect<'c>(_: &Module<'c>, address: Instruction<'c>) {
    let is_at_risk = |index: Value| match index.ty().kind() {
        TypeKind::Integer(64) => is_cast(index) && may_wrap(index),
        // The address extends a narrower index by itself.
        _ => may_wrap(index),
    };
    if address.operands().skip(1).any(is_at_risk) {
        address.allow_out_of_bounds();
    }
}

fn is_cast(value: Value<'_>) -> bool {
    matches!(
        value.as_instruction().map(Instruction::opcode),
        Some(Opcode::SignExtend | Opcode::Truncate)
    )
}

fn may_wrap(index: Value<'_>) -> bool {
    match index.as_instruction() {
        Some(sum) if sum.opcode() == Opcode::Add => sum.allows_signed_overflow(),
        _ => is_cast(index) && may_wrap(index.operand(0)),
    }
}
