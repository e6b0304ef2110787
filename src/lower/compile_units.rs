//! ptxas 12 crashes on DWARF that has several compile units.

use crate::program::{DebugInfo, Program};

/// Keeps a root's unit, since that one has full debug info.
pub(super) fn merge(program: &Program<'_>) {
    let mut roots =
        program.roots.keys().filter_map(|name| program.module.global(name)?.as_function());
    if let Some(home) =
        roots.find(|root| root.has_debug_info()).filter(|_| program.debug_info == DebugInfo::Full)
    {
        program.module.merge_compile_units(home);
    }
}
