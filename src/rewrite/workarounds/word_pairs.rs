//! From sm_100 the back end keeps a pair of 32-bit integers in one register, although PTX has no
//! arithmetic on such pairs. LLVM 22 and 23 forget to take it apart for some intrinsics, such as the
//! byte swap, and abort. A function that calls one on such a vector is split into scalars.

use crate::llvm::{Instruction, Module, Opcode, TypeKind};
use crate::settings::Settings;
use crate::target::Arch;

pub(crate) fn split(module: &Module<'_>, settings: &Settings) {
    if settings.target.arch < Arch::sm(100) {
        return;
    }
    for function in module.functions().filter(|it| it.instructions().any(is_call_on_words)) {
        function.attributes().remove("optnone");
        function.run("scalarizer");
    }
}

fn is_call_on_words(instruction: Instruction<'_>) -> bool {
    let ty = instruction.ty();
    instruction.opcode() == Opcode::Call
        && matches!((ty.kind(), ty.scalar().kind()), (TypeKind::Vector(_), TypeKind::Integer(32)))
}
