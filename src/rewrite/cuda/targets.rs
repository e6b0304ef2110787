//! The whole module has one target, whatever `core` and the other inputs were built for.

use crate::llvm::{Function, Module};
use crate::settings::Settings;
use crate::target::Arch;

pub(crate) fn unify(module: &Module<'_>, settings: &Settings) {
    // LLVM 20 and 21 write jump tables even for a PTX version that lacks them.
    let avoid_tables =
        settings.target.arch < Arch::sm(70) && module.context.backend.major_version() <= 21;
    for attributes in module.functions().map(Function::attributes) {
        attributes.remove_text("target-cpu");
        attributes.remove_text("target-features");
        if avoid_tables {
            attributes.set_text("no-jump-tables", "true");
        }
    }
}
