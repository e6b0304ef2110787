//! LLVM 20 to 23 turn `if x < y { x } else { y }` into `min` if either side cannot be a NaN. For
//! `-0.0` and `0.0`, which compare equal, `min` may then pick the other one.
//!
//! Such a choice is made between the bits of the floats instead, which is the same value.

use crate::llvm::{Builder, Cast, Instruction, Module, Opcode, Type, TypeKind, Value};

pub(crate) fn choose_bits(module: &Module<'_>) {
    let selects =
        module.instructions().filter(|it| it.opcode() == Opcode::Select && it.ty().is_float());
    for select in selects.filter(|&select| may_pick_wrong_zero(module, select)) {
        let lane = Type::integer(module.context, module.bits_of(select.ty().scalar()) as u32);
        let integer = match select.ty().kind() {
            TypeKind::Vector(lanes) => lane.vector(lanes),
            _ => lane,
        };
        let builder = Builder::before(module.context, select);
        let [then, otherwise] =
            [1, 2].map(|arm| builder.cast(Cast::Bits, select.operand(arm), integer));
        let bits = builder.select(select.operand(0), then, otherwise);
        select.replace_with(builder.cast(Cast::Bits, bits, select.ty()));
    }
}

fn may_pick_wrong_zero<'c>(module: &Module<'c>, select: Instruction<'c>) -> bool {
    let condition = select.operand(0).as_instruction();
    let Some(comparison) = condition.filter(|it| it.opcode() == Opcode::FCmp) else { return false };
    let sides = [comparison.operand(0), comparison.operand(1)];
    let arms = [select.operand(1), select.operand(2)];
    // PTX orders `-0.0` below `0.0`, so `max` is right for the common `if x > 0.0 { x } else { 0.0 }`.
    let is_rectifier =
        comparison.is_float_greater() && arms == sides && arms[1] == Value::zero(select.ty());
    arms.iter().any(|arm| sides.contains(arm))
        && !sides.iter().any(|&side| is_nonzero_constant(module, side))
        && !is_rectifier
}

fn is_nonzero_constant<'c>(module: &Module<'c>, float: Value<'c>) -> bool {
    if !float.is_constant() || float.ty() != float.ty().scalar() {
        return false;
    }
    let width = module.bits_of(float.ty()) as u32;
    let bits = float.reinterpreted(Type::integer(module.context, width)).as_integer();
    bits.is_some_and(|bits| bits != 0 && bits != 1 << (width - 1))
}
