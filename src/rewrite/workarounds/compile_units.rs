//! ptxas 12 crashes on DWARF that has several compile units.

use crate::model::Program;
use crate::settings::DebugInfo;

/// Keeps a root's unit, since that one has full debug info.
pub(crate) fn merge(program: &mut Program<'_>) {
    if program.settings.debug_info == DebugInfo::Full
        && let Some(home) = program.root_functions().find(|root| root.has_debug_info())
    {
        program.module.merge_compile_units(home);
    }
}
