//! LLVM takes a declared `malloc` or `free` for the C library's, and may delete calls of it. One
//! that `global_asm!` defines is the user's own.

use crate::model::{Program, Supplier};

pub(crate) fn keep_calls(program: &mut Program<'_>) {
    for function in program.module.functions() {
        if program.symbols.supplier(*function) == Supplier::Assembly {
            function.attributes().add("nobuiltin");
        }
    }
}
