//! Tells the optimiser that every thread of a launch shares each static.
//!
//! LLVM takes a kernel that no function calls for a `main`, which runs once on one thread. If the
//! kernel stores to a static before it loads from it, the static then becomes a local variable.

use crate::llvm::Module;

pub(crate) fn protect(module: &Module<'_>) {
    for variable in module.variables().filter(|it| !it.is_declaration() && !it.is_immutable()) {
        variable.set_written_elsewhere();
    }
}
