//! ptxas has no weak references, and to a program an unresolved one is null.

use crate::llvm::{Global, Linkage, Value};
use crate::model::{Program, Supplier};

pub(crate) fn null_unresolved(program: &mut Program<'_>) {
    let weak = |global: &Global| global.is_declaration() && global.linkage() == Linkage::Weak;
    for global in program.module.globals().filter(weak) {
        if program.symbols.supplier(global) == Supplier::Assembly {
            global.set_linkage(Linkage::Strong);
        } else {
            global.replace_uses_with(Value::zero(global.ty()));
        }
    }
}
