//! Gives every symbol that the user did not name a name that PTX can spell.

use crate::llvm::{AddressSpace, Linkage};
use crate::program::Program;
use crate::ptx::syntax::{is_name_byte, is_spellable};
use crate::symbol::is_mangled;

pub(crate) fn spell_names(program: &mut Program<'_>) {
    for global in program.module.globals() {
        let name = global.name();
        let clashes = global.linkage() == Linkage::Local && program.assembly.declares(&name);
        if program.can_spell(&name) && !clashes || name.starts_with("llvm.") {
            continue;
        }
        // The name of an export or an import is a promise, so a check refuses a bad one.
        let is_import = global.is_declaration() && global.space() != AddressSpace::SHARED;
        if is_import || program.is_exported(&name) && !is_mangled(&name) {
            continue;
        }
        let is_taken =
            |it: &str| program.module.global(it).is_some() || program.assembly.declares(it);
        let spelt = spell(&name, is_taken);
        program.rename(global, &spelt);
    }
}

/// A spellable name like `name` that is not taken.
pub(crate) fn spell(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem: String =
        name.bytes().map(|byte| if is_name_byte(byte) { byte as char } else { '$' }).collect();
    let stem = if is_spellable(&stem) { stem } else { format!("_${stem}") };
    let numbered = (1..).map(|number| format!("{stem}${number}"));
    let mut candidates = std::iter::once(stem.clone()).chain(numbered);
    candidates.find(|candidate| !is_taken(candidate)).expect("there is no end of numbers")
}
