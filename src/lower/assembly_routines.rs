//! LLVM takes a declared `malloc` or `free` for the C library's, and may delete calls of it. One
//! that `global_asm!` defines is the user's own.

use crate::program::Program;

pub(super) fn keep_calls(program: &Program<'_>) {
    for function in program.module.functions().filter(|function| function.is_declaration()) {
        if program.assembly.declares(&function.name()) {
            function.attributes().add("nobuiltin");
        }
    }
}
