//! Which calls can lead to a given set of instructions.

use rustc_hash::FxHashSet;

use crate::llvm::{Function, Instruction, Module};

/// The sets are in no particular order.
#[derive(Default)]
pub(crate) struct Reaching<'c> {
    /// The given instructions, and every call that may execute one of them.
    pub(crate) sites: FxHashSet<Instruction<'c>>,
    /// The functions that hold a site.
    pub(crate) functions: FxHashSet<Function<'c>>,
}

impl<'c> Reaching<'c> {
    /// An indirect call is taken to reach every function whose address is taken.
    pub(crate) fn of(module: &Module<'c>, targets: Vec<Instruction<'c>>) -> Self {
        let mut reaching = Self::default();
        let (mut pending, mut has_indirect_calls) = (targets, false);
        while let Some(site) = pending.pop() {
            reaching.sites.insert(site);
            let function = site.function();
            if !reaching.functions.insert(function) {
                continue;
            }
            pending.extend(function.calls().into_iter().map(|call| *call));
            if !has_indirect_calls && !function.is_kernel() && function.is_address_taken() {
                has_indirect_calls = true;
                pending.extend(module.calls().filter(|call| call.is_indirect()).map(|call| *call));
            }
        }
        reaching
    }
}
