//! Two of LLVM 22's shortcuts for shifts, which give wrong values.

use crate::llvm::{Builder, Instruction, Logic, Module, Opcode, TypeKind, Value};

pub(crate) fn protect<'c>(module: &Module<'c>, shift: Instruction<'c>) {
    if module.context.backend.major_version() != 22 {
        return;
    }
    let TypeKind::Integer(width) = shift.ty().scalar().kind() else { return };
    let amount = shift.operand(1);

    // A widened `x << 31` becomes `mul.wide.s32` by a constant that is really -2^31 (llvm-project
    // 200924). It does so only if the shift promises not to overflow, and a promise may be dropped.
    let may_reach_sign = amount.as_integer().is_none_or(|it| it == u64::from(width - 1));
    if shift.opcode() == Opcode::ShiftLeft && may_reach_sign {
        shift.allow_signed_overflow();
    }

    // `if n < 64 { x << n } else { 0 }` becomes PTX's own shift, which gives 0 for a large amount,
    // but sees only 32 bits of it (llvm-project 201165). A mask hides that the two `n` are one. It
    // changes no amount below the width, and the result for the others is undefined.
    if width.is_power_of_two() && width <= 64 && may_be_guarded_wide(amount) {
        let builder = Builder::before(module.context, shift);
        let mask = builder.splat(amount.ty(), u64::from(width - 1));
        shift.set_operand(1, builder.logic(Logic::And, amount, mask));
    }
}

fn may_be_guarded_wide(amount: Value<'_>) -> bool {
    let opcode = |value: Value| value.as_instruction().map(Instruction::opcode);
    if amount.is_constant() {
        return false;
    }
    let is_wide = matches!(amount.ty().scalar().kind(), TypeKind::Integer(33..));
    let is_compared = || amount.users().into_iter().any(|user| opcode(user) == Some(Opcode::ICmp));
    let is_cast = matches!(
        opcode(amount),
        Some(Opcode::Truncate | Opcode::ZeroExtend | Opcode::Freeze | Opcode::Shuffle)
    );
    is_wide && is_compared() || is_cast && may_be_guarded_wide(amount.operand(0))
}
