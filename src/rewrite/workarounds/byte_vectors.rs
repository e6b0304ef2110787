//! When LLVM 21 builds a word of four bytes, it takes whatever it knows of the first byte to hold for
//! all four. A vector that starts with a constant then becomes four copies of it.
//!
//! Operations on vectors of bytes are split into scalars, so that only `insertelement` builds them.
//! The first byte of each word then goes through a copy that LLVM can know nothing of.

use crate::llvm::{Builder, Cast, Instruction, Module, Opcode, Type, TypeKind, Value};

const BYTES_IN_WORD: u64 = 4;

pub(crate) fn hide_first_bytes(module: &Module<'_>) {
    if module.context.backend.major_version() != 21 {
        return;
    }
    for function in module.functions().filter(|it| it.instructions().any(builds_bytes)) {
        function.attributes().remove("optnone");
        function.run("scalarizer");
        for insertion in function.instructions() {
            if insertion.opcode() == Opcode::InsertLane && builds_bytes(insertion) {
                hide_in(module, insertion);
            }
        }
    }
}

fn builds_bytes(instruction: Instruction<'_>) -> bool {
    let ty = instruction.ty();
    matches!((ty.kind(), ty.scalar().kind()), (TypeKind::Vector(_), TypeKind::Integer(8)))
        && !matches!(instruction.opcode(), Opcode::Load | Opcode::BitCast)
}

fn hide_in<'c>(module: &Module<'c>, insertion: Instruction<'c>) {
    let builder = Builder::before(module.context, insertion);
    // PTX has no byte registers.
    let hidden = |byte: Value<'c>| {
        let short = builder.cast(Cast::Unsigned, byte, Type::integer(module.context, 16));
        builder.cast(Cast::Unsigned, builder.opaque(short), byte.ty())
    };
    let vector = insertion.operand(0);
    if vector.is_constant() && !vector.is_undefined() {
        let mut lanes: Vec<_> = (0..).map_while(|index| vector.part(index)).collect();
        for first in lanes.iter_mut().step_by(BYTES_IN_WORD as usize) {
            *first = hidden(*first);
        }
        insertion.set_operand(0, builder.compose(vector.ty(), lanes));
    }
    if insertion.operand(2).as_integer().is_none_or(|index| index % BYTES_IN_WORD == 0) {
        insertion.set_operand(1, hidden(insertion.operand(1)));
    }
}
