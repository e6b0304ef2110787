//! LLVM takes a function with a name such as `malloc` or `log2` for the C library's. It may then
//! delete or fold the calls, or turn them into an operation that the GPU lacks.

use crate::model::{Program, Supplier};
use crate::names::is_mangled;

/// A function that the program, its `global_asm!` or the runtime defines means what its body says.
pub(crate) fn keep_calls(program: &mut Program<'_>) {
    for function in program.module.functions().filter(|it| !is_mangled(&it.name())) {
        if matches!(program.symbols.supplier(*function), Supplier::Module | Supplier::Assembly) {
            function.attributes().add("nobuiltin");
        }
    }
}
