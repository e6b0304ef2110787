//! ptxas has no weak references, and to a program an unresolved one is null.

use crate::llvm::{Global, Linkage, Value};
use crate::program::Program;

pub(super) fn null_unresolved(program: &Program<'_>) {
    let weak = |global: &Global| global.is_declaration() && global.linkage() == Linkage::Weak;
    for global in program.module.globals().filter(weak) {
        if program.assembly.declares(&global.name()) {
            global.set_linkage(Linkage::Strong);
        } else {
            global.replace_uses_with(Value::zero(global.ty()));
        }
    }
}
