//! LLVM 20 turns a mask that keeps the top bits, followed by a signed shift, into an unsigned `bfe`,
//! which loses the sign.
//!
//! Its back end makes both masks and signed shifts out of other operations, so each is hidden from
//! it. The copies that hide them change no value, and ptxas removes them.

use crate::llvm::{Builder, Instruction, Module, Opcode, TypeKind};

pub(crate) fn hide<'c>(module: &Module<'c>, instruction: Instruction<'c>) {
    if module.context.backend.major_version() != 20 {
        return;
    }
    let TypeKind::Integer(width @ (32 | 64)) = instruction.ty().kind() else { return };
    let Some(constant) = instruction.operand(1).as_integer() else { return };
    let keeps_top_bits =
        constant != 0 && constant.count_ones() + constant.trailing_zeros() == width;
    let hidden = match instruction.opcode() {
        Opcode::And if keeps_top_bits => 1,
        Opcode::SignedShiftRight => 0,
        _ => return,
    };
    let builder = Builder::before(module.context, instruction);
    instruction.set_operand(hidden, builder.opaque(instruction.operand(hidden)));
}
