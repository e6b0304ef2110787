//! Statics that point at each other, on which LLVM 20 to 22 abort.

use crate::llvm::{Linkage, Module};
use crate::model::Graph;

/// Makes each cycle go through a declaration. A leading byte 1 tells LLVM to print the rest of a
/// name as it is, so the declaration and the static are two in IR, and one in PTX.
pub(crate) fn break_cycles(module: &Module<'_>) {
    let graph = Graph::among(module, module.variables().map(|variable| *variable).collect());
    for node in graph.edges.sort().needed_early {
        let Some(variable) = graph.globals[node].as_variable() else { continue };
        let declaration = module.add_variable(variable.value_type(), variable.space());
        declaration.set_alignment(variable.alignment());
        declaration.set_name(&format!("\u{1}{}", variable.name()));
        variable.replace_uses_with(declaration.value());
        variable.set_linkage(Linkage::Strong);
    }
}
