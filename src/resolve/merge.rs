//! Moves the live definitions into one module.
//!
//! LLVM's linker moves every external definition, and an internal one only if something that it
//! moved refers to it. So the live ones become external, under names that cannot clash, and the
//! dead ones internal. Their bodies are then never read.

use rustc_hash::FxHashSet;

use super::resolver::{Resolver, Source};
use super::validity;
use crate::error::{Error, Result};
use crate::host;
use crate::llvm::{AddressSpace, Context, Global, Linkage, Module, Variable};
use crate::model::Symbols;
use crate::settings::DebugInfo;

/// Each link scans the whole destination, so many modules are merged as a tree of this width.
const FAN_IN: usize = 16;

/// The sources that hold something live, with every live symbol under a name of its own.
pub(crate) struct Named<'c> {
    context: &'c Context,
    sources: Vec<Source<'c>>,
    /// The symbols that assembly names.
    pinned: FxHashSet<Global<'c>>,
}

impl<'c> Resolver<'c> {
    pub(crate) fn name_live(mut self) -> Named<'c> {
        let mut sources = std::mem::take(&mut self.sources);
        sources.retain(|source| source.module.globals().any(|global| self.live.contains(&global)));

        // A private name gives way to a shared or undefined one, and to one that assembly uses.
        let has_priority =
            |it: &Global<'c>| it.linkage() != Linkage::Local || self.pinned.contains(it);
        let mut taken: FxHashSet<_> =
            self.live().filter(has_priority).map(|it| it.name()).collect();
        taken.extend(self.undefined().map(String::from));

        for Source { module, .. } in &sources {
            for global in module.globals().filter(|it| !it.is_declaration()).collect::<Vec<_>>() {
                if self.live.contains(&global) {
                    if !has_priority(&global) {
                        claim_name(global, &mut taken);
                    }
                    global.set_linkage(Linkage::Strong);
                    continue;
                }
                if self.overridden.contains(&global) {
                    global.hand_over_to(module.declare_like(global));
                }
                global.set_linkage(Linkage::Local);
            }
        }
        Named { context: self.context, sources, pinned: self.pinned }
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
    /// Gives each live definition its entry in the table.
    pub(super) fn enter_into(&self, symbols: &mut Symbols) {
        for Source { module, input, .. } in &self.sources {
            let is_live = |it: &Global| !it.is_declaration() && it.linkage() == Linkage::Strong;
            for global in module.globals().filter(is_live) {
                let symbol = symbols.entry(&global.name());
                symbol.origin = Some(input.file_name.clone());
                symbol.is_pinned = self.pinned.contains(&global);
            }
        }
    }

    /// Afterwards only the definitions for which `stays_external` holds are external.
    pub(crate) fn merge(
        self,
        debug_info: DebugInfo,
        stays_external: impl Fn(&str) -> bool,
    ) -> Result<Module<'c>> {
        let _activity = host::activity("merging the inputs");
        let names: Vec<_> = self.sources.iter().map(|source| &source.object.name).collect();
        let declarations =
            self.sources.iter().flat_map(|source| launch_sized_memory(&source.module));
        let shared_alignment = declarations.map(Variable::alignment).max().unwrap_or(0);
        let mut modules = Vec::new();
        for Source { module, object, .. } in self.sources {
            let _activity = host::activity(format!("reading {}", object.name));
            if debug_info == DebugInfo::None {
                module.strip_debug_info();
            }
            modules.push((module, object.name.clone()));
        }
        let module = merge_tree(self.context, modules)?;

        let _activity = host::activity(format!("verifying {}", list(&names)));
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
        let _activity = host::activity(&activity);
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
