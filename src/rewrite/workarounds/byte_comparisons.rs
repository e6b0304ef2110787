//! LLVM 21 compares two signed bytes as unsigned when it has picked both out of a word. It makes
//! such words by itself, from vectors and from neighbouring loads.
//!
//! Flipping the sign bit of both sides maps the signed order onto the unsigned one, so an unsigned
//! comparison of those gives the same answer.

use crate::llvm::{Builder, Call, Instruction, Logic, Module, Opcode, TypeKind};
use crate::rewrite::build::call;

pub(crate) fn make_unsigned<'c>(module: &Module<'c>, comparison: Instruction<'c>) {
    if module.context.backend.major_version() != 21 {
        return;
    }
    let three_way = match comparison.opcode() {
        Opcode::ICmp if comparison.is_signed_comparison() => None,
        Opcode::Call => match comparison.as_call().and_then(Call::intrinsic) {
            Some(name) if name.starts_with("llvm.scmp.") => Some(name.replace("scmp", "ucmp")),
            _ => return,
        },
        _ => return,
    };
    // PTX has no byte registers, so bytes that were widened to 16 bits look the same.
    let ty = comparison.operand(0).ty();
    let TypeKind::Integer(width @ (8 | 16)) = ty.scalar().kind() else { return };
    if comparison.operand(1).is_constant() {
        return;
    }

    let builder = Builder::before(module.context, comparison);
    let sign = builder.splat(ty, 1 << (width - 1));
    let [left, right] =
        [0, 1].map(|side| builder.logic(Logic::Xor, comparison.operand(side), sign));
    comparison.replace_with(match three_way {
        Some(name) => call(module, &builder, &name, comparison.ty(), &[left, right]),
        None => builder.compare_unsigned(comparison, left, right),
    });
}
