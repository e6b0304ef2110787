//! The one live module, and what the linker knows of it beyond its IR.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Use, Uses};
use crate::graph::Graph;
use crate::llvm::{Function, Global, Instruction, Module, Value};
use crate::ptx::{Assembly, syntax};
use crate::symbol::demangle;

/// A definition in `module` has external linkage if it is a root or assembly names it, and
/// internal linkage otherwise.
pub(crate) struct Program<'c> {
    pub(crate) module: Module<'c>,
    /// The text of every `global_asm!`, which is kept out of the module.
    pub(crate) assembly: Assembly,
    pub(crate) roots: BTreeMap<String, Root>,
    /// The file that each symbol came from.
    pub(crate) origins: FxHashMap<String, String>,
    /// The inputs' dead symbols whose names are close to an undefined one.
    pub(crate) near_misses: FxHashMap<String, String>,
    pub(crate) debug_info: DebugInfo,
    /// The functions whose barriers the threads of a block may reach by different paths.
    pub(crate) unaligned_barriers: FxHashSet<String>,
}

/// Why a symbol stays although nothing may refer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// The host can look it up.
    Exported,
    /// It is `#[used]`.
    Used,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DebugInfo {
    None,
    /// Only `.file` and `.loc`, which do not stop ptxas from optimising.
    Lines,
    Full,
}

impl<'c> Program<'c> {
    pub(crate) fn is_exported(&self, name: &str) -> bool {
        self.roots.get(name) == Some(&Root::Exported)
    }

    pub(crate) fn root_functions(&self) -> impl Iterator<Item = Function<'c>> {
        self.roots.keys().filter_map(|name| self.module.global(name)?.as_function())
    }

    /// Whether a symbol may have this name. LLVM calls the parameters of `f` `f_param_0` and so on.
    pub(crate) fn can_spell(&self, name: &str) -> bool {
        let owner = name.rsplit_once("_param_").filter(|(_, number)| number.parse::<u32>().is_ok());
        syntax::is_spellable(name)
            && owner.is_none_or(|(function, _)| self.module.global(function).is_none())
    }

    pub(crate) fn rename(&mut self, global: Global<'c>, name: &str) {
        let old = global.name();
        global.set_name(name);
        if let Some(root) = self.roots.remove(&old) {
            self.roots.insert(global.name(), root);
        }
        if let Some(origin) = self.origins.remove(&old) {
            self.origins.insert(global.name(), origin);
        }
    }

    /// Describes uses for error messages. It costs nothing until it is asked.
    pub(crate) fn locator(&self) -> Locator<'_, 'c> {
        let kernels = Box::new(|| {
            let graph = Graph::of(&self.module);
            let reach = graph.edges.reach(graph.kernels());
            let mut kernels = FxHashMap::default();
            for &node in &reach.nodes {
                let parent = reach.chain(node).nth(1).map(|parent| graph.globals[parent]);
                let global = graph.globals[node];
                kernels.insert(global, parent.map_or(global, |parent| kernels[&parent]));
            }
            kernels
        });
        Locator { program: self, kernels: LazyCell::new(kernels) }
    }
}

type NearestKernels<'c> = FxHashMap<Global<'c>, Global<'c>>;

pub(crate) struct Locator<'p, 'c> {
    program: &'p Program<'c>,
    kernels: LazyCell<NearestKernels<'c>, Box<dyn FnOnce() -> NearestKernels<'c> + 'p>>,
}

impl<'c> Locator<'_, 'c> {
    pub(crate) fn at(&self, instructions: impl IntoIterator<Item = Instruction<'c>>) -> Uses {
        self.describe(instructions.into_iter().map(|it| (*it.function(), it.location())))
    }

    /// The functions and statics that refer to `global`.
    pub(crate) fn uses_of(&self, global: Global<'c>) -> Uses {
        let (mut users, mut pending) = (Vec::new(), global.users());
        while let Some(user) = pending.pop() {
            match (user.as_instruction(), user.as_global()) {
                (Some(instruction), _) => {
                    users.push((*instruction.function(), instruction.location()));
                }
                (_, Some(global)) => users.push((global, None)),
                _ => pending.extend(Value::users(user)),
            }
        }
        self.describe(users)
    }

    fn describe(
        &self,
        users: impl IntoIterator<Item = (Global<'c>, Option<(String, u32)>)>,
    ) -> Uses {
        let mut seen = FxHashSet::default();
        let distinct = users.into_iter().filter(|&(user, _)| seen.insert(user));
        let describe = |(user, location): (Global<'c>, _)| Use {
            user: demangle(&user.name()),
            input: self.program.origins.get(&user.name()).cloned(),
            location,
            kernel: self.kernels.get(&user).map(|kernel| demangle(&kernel.name())),
        };
        Uses(distinct.map(describe).collect())
    }
}
