//! The code that is being linked, with all that a pass may ask about it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Graph, Symbols};
use crate::error::Error;
use crate::input::Inputs;
use crate::llvm::{Effort, Function, Machine, Module};
use crate::settings::Settings;
use crate::syntax;

/// The whole program, or one unit of it. A unit starts with an empty table, so that what it
/// compiles to cannot depend on the rest.
pub(crate) struct Program<'c> {
    /// A program that is its own only unit shares the module with it.
    pub(crate) module: Rc<Module<'c>>,
    pub(crate) symbols: Symbols,
    pub(crate) settings: Settings,
    /// Runs LLVM's passes with the target's costs.
    pub(crate) optimiser: Machine,
    /// For the libraries that runtime routines come from.
    pub(crate) inputs: &'static Inputs,
    /// An error for each undefined symbol, by its name. It counts only if a use survives.
    pub(crate) undefined: Vec<(String, Error)>,
}

impl<'c> Program<'c> {
    pub(crate) fn new(
        module: Rc<Module<'c>>,
        symbols: Symbols,
        settings: Settings,
        inputs: &'static Inputs,
    ) -> Self {
        let optimiser = machine_for(&module, settings);
        Self { module, symbols, settings, optimiser, inputs, undefined: Vec::new() }
    }

    /// It is made anew, since the checks may have raised the PTX version.
    pub(crate) fn code_generator(&self) -> Machine {
        machine_for(&self.module, self.settings)
    }

    pub(crate) fn root_functions(&self) -> impl Iterator<Item = Function<'c>> {
        self.module.functions().filter(|function| self.symbols.is_root(&function.name()))
    }

    /// Whether a symbol may have this name. LLVM calls the parameters of `f` `f_param_0` and so on.
    pub(crate) fn can_spell(&self, name: &str) -> bool {
        let owner = name.rsplit_once("_param_").filter(|(_, number)| number.parse::<u32>().is_ok());
        syntax::is_spellable(name)
            && owner.is_none_or(|(function, _)| self.module.global(function).is_none())
    }

    /// Adds to each use in an error the file that it came from, and the nearest kernel.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let graph = Graph::of(&self.module);
        let from_kernels = graph.edges.reach(graph.kernels());
        let names: Vec<_> = graph.globals.iter().map(|global| global.name()).collect();
        let nodes: FxHashMap<_, _> = names.iter().zip(0..).collect();

        let mut errors = error.into_parts();
        for usage in errors.iter_mut().filter_map(Error::users_mut).flat_map(|uses| &mut uses.0) {
            let kernel = nodes.get(&usage.user).and_then(|&node| from_kernels.chain(node).last());
            // What is there already was found before inlining, when the user was still to be seen.
            usage.kernel = usage.kernel.take().or(kernel.map(|kernel| names[kernel].clone()));
            usage.input = usage.input.take().or(self.symbols.origin(&usage.user).map(String::from));
        }
        Error::Several(errors)
    }
}

fn machine_for(module: &Module<'_>, settings: Settings) -> Machine {
    let effort = if settings.optimises() { Effort::Full } else { Effort::None };
    Machine::new(module.context.backend, settings.target, effort)
}
