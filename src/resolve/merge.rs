//! Moves the live definitions into one module.
//!
//! LLVM's linker moves every external definition, and an internal one only if something that it
//! moved refers to it. So the live ones become external, under names that cannot clash, and the
//! dead ones internal. Their bodies are then never read.

use rustc_hash::{FxHashMap, FxHashSet};

use super::resolver::{Resolver, Unit};
use super::validity;
use crate::error::{Error, Result};
use crate::llvm::{AddressSpace, Context, Global, Linkage, Module, Variable, guard};
use crate::program::DebugInfo;

/// Each link scans the whole destination, so many modules are merged as a tree of this width.
const FAN_IN: usize = 16;

/// The units that hold something live, with every live symbol under a name of its own.
pub(crate) struct Named<'c> {
    context: &'c Context,
    units: Vec<Unit<'c>>,
    /// The file that each symbol came from.
    pub(crate) origins: FxHashMap<String, String>,
    pub(super) pinned: FxHashSet<String>,
}

impl<'c> Resolver<'c> {
    pub(crate) fn name_live(mut self) -> Named<'c> {
        let mut units = std::mem::take(&mut self.units);
        units.retain(|unit| unit.module.globals().any(|global| self.live.contains(&global)));

        // A private name gives way to a shared or undefined one, and to one that assembly uses.
        let has_priority =
            |it: &Global<'c>| it.linkage() != Linkage::Local || self.pinned.contains(it);
        let mut taken: FxHashSet<_> =
            self.live().filter(has_priority).map(|it| it.name()).collect();
        taken.extend(self.undefined().map(String::from));

        let mut origins = FxHashMap::default();
        for Unit { module, input, .. } in &units {
            for global in module.globals().filter(|it| !it.is_declaration()).collect::<Vec<_>>() {
                if self.live.contains(&global) {
                    if !has_priority(&global) {
                        claim_name(global, &mut taken);
                    }
                    global.set_linkage(Linkage::Strong);
                    origins.insert(global.name(), input.file_name.clone());
                    continue;
                }
                if self.overridden.contains(&global) {
                    global.hand_over_to(module.declare_like(global));
                }
                global.set_linkage(Linkage::Local);
            }
        }
        let pinned = self.pinned.iter().map(|global| global.name()).collect();
        Named { context: self.context, units, origins, pinned }
    }
}

fn claim_name(global: Global<'_>, taken: &mut FxHashSet<String>) {
    let stem = global.name();
    let mut number = taken.len();
    while global.name().is_empty() || !taken.insert(global.name()) {
        global.set_name(&format!("{}.{number}", if stem.is_empty() { "anon" } else { &stem }));
        number += 1;
    }
}

impl<'c> Named<'c> {
    /// Afterwards only the definitions for which `stays_external` holds are external.
    pub(crate) fn merge(
        self,
        debug_info: DebugInfo,
        stays_external: impl Fn(&str) -> bool,
    ) -> Result<Module<'c>> {
        let _activity = guard::activity("merging the inputs");
        let names: Vec<_> = self.units.iter().map(|unit| &unit.object.name).collect();
        let declarations = self.units.iter().flat_map(|unit| launch_sized_memory(&unit.module));
        let shared_alignment = declarations.map(Variable::alignment).max().unwrap_or(0);
        let mut modules = Vec::new();
        for Unit { module, object, .. } in self.units {
            let _activity = guard::activity(format!("reading {}", object.name));
            if debug_info == DebugInfo::None {
                module.strip_debug_info();
            }
            modules.push((module, object.name.clone()));
        }
        let module = merge_tree(self.context, modules)?;

        let _activity = guard::activity(format!("verifying {}", list(&names)));
        validity::ensure(&module, &list(&names))?;
        // Every declaration of launch-sized shared memory names the same bytes, and LLVM's linker
        // keeps only the first one's alignment.
        for variable in launch_sized_memory(&module) {
            variable.set_alignment(shared_alignment);
        }
        for global in module.globals().filter(|global| !global.is_declaration()) {
            let name = global.name();
            if !stays_external(&name) {
                global.set_linkage(Linkage::Local);
            }
        }
        if debug_info == DebugInfo::Lines {
            module.run("strip-nonlinetable-debuginfo");
        }
        Ok(module)
    }
}

fn launch_sized_memory<'c>(module: &Module<'c>) -> impl Iterator<Item = Variable<'c>> + use<'c> {
    module.variables().filter(|it| it.is_declaration() && it.space() == AddressSpace::SHARED)
}

fn merge_tree<'c>(context: &'c Context, modules: Vec<(Module<'c>, String)>) -> Result<Module<'c>> {
    let group_size = modules.len().div_ceil(FAN_IN);
    let (merged, mut modules) = (context.empty_module(), modules.into_iter().peekable());
    while modules.peek().is_some() {
        let mut group: Vec<_> = modules.by_ref().take(group_size).collect();
        let (module, name) = match group.len() {
            1 => group.remove(0),
            _ => (merge_tree(context, group)?, "the inputs".into()),
        };
        let activity = format!("merging {name}");
        let _activity = guard::activity(&activity);
        merged.link(module).map_err(|cause| Error::llvm(activity, cause))?;
    }
    Ok(merged)
}

/// The verifier sees only the merged module, so any of its sources may be to blame.
fn list(names: &[&String]) -> String {
    match names {
        [] => "the empty module".into(),
        [only] => only.to_string(),
        [first, rest @ ..] => format!("{first} or one of {} other modules", rest.len()),
    }
}
