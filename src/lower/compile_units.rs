//! ptxas 12 crashes on DWARF that has several compile units.

use crate::program::{DebugInfo, Program};

/// Keeps a root's unit, since that one has full debug info.
pub(super) fn merge(program: &Program<'_>) {
    if program.debug_info == DebugInfo::Full
        && let Some(home) = program.root_functions().find(|root| root.has_debug_info())
    {
        program.module.merge_compile_units(home);
    }
}
