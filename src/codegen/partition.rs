//! Splits the program into parts that compile on their own.
//!
//! Inlining is over by now, so each function and each static belongs to exactly one part, and the
//! others only declare it. Nothing is compiled twice, and everything keeps one address.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::llvm::{Context, Function, Linkage, Module, guard};
use crate::program::{DebugInfo, Program};
use crate::symbol::demangle;

/// In instructions. A part costs a millisecond or two to set up, and this many take ten or more.
const LEAST_WEIGHT: usize = 600;
/// Enough to keep 16 cores busy, although each part reads every declaration.
const MOST_PARTS: usize = 32;

pub(super) struct Partition {
    pub(super) parts: Vec<Part>,
    /// The name of every symbol.
    pub(super) names: FxHashSet<String>,
}

/// A run of the module's functions. The first part also has the statics.
pub(super) struct Part {
    pub(super) number: usize,
    functions: Range<usize>,
    pub(super) weight: usize,
    pub(super) description: String,
}

impl Partition {
    pub(super) fn of(program: &Program<'_>) -> Self {
        let functions: Vec<_> = program.module.functions().collect();
        let weights: Vec<_> =
            functions.iter().map(|function| function.instructions().count()).collect();
        let total: usize = weights.iter().sum();
        let goal = match program.debug_info {
            // DWARF holds file numbers and offsets that cannot be joined as text.
            DebugInfo::Full => usize::MAX,
            _ if total < 2 * LEAST_WEIGHT => usize::MAX,
            _ => (total / MOST_PARTS).max(LEAST_WEIGHT),
        };

        let mut runs = vec![(0..0, 0)];
        for (index, &weight) in weights.iter().enumerate() {
            match runs.last_mut() {
                // A function that nearly fills a part gets its own.
                Some((run, sum)) if weight == 0 || *sum == 0 || *sum + weight / 2 < goal => {
                    (run.end, *sum) = (index + 1, *sum + weight);
                }
                _ => runs.push((index..index + 1, weight)),
            }
        }
        let part = |(number, (run, weight)): (usize, (Range<usize>, usize))| Part {
            number,
            weight,
            description: describe(&functions[run.clone()]),
            functions: run,
        };
        let names = program.module.globals().map(|global| global.name()).collect();
        Self { parts: runs.into_iter().enumerate().map(part).collect(), names }
    }
}

fn describe(functions: &[Function<'_>]) -> String {
    let mut defined = functions.iter().filter(|function| !function.is_declaration());
    let first = defined.next().map(|function| demangle(&function.name()));
    match (first, defined.count()) {
        (None, _) => "the statics".into(),
        (Some(name), 0) => format!("`{name}`"),
        (Some(name), more) => format!("`{name}` and {more} more functions"),
    }
}

/// Makes external what one part may need of another, and returns the bitcode that all read.
///
/// Linkage changes how NVPTX aligns parameters, so caller and callee must see the same one. A
/// function whose address is taken counts, since any part may turn a pointer into a direct call.
pub(super) fn share(module: &Module<'_>, parts: &[Part]) -> Vec<u8> {
    let _activity = guard::activity("partitioning");
    let numbers = parts.iter().flat_map(|part| part.functions.clone().map(|_| part.number));
    let owners: FxHashMap<_, _> = module.functions().zip(numbers).collect();
    for function in module.functions().filter(|function| function.linkage() == Linkage::Local) {
        let is_foreign = |caller| owners[&caller] != owners[&function];
        if function.is_address_taken()
            || function.calls().iter().any(|call| is_foreign(call.function()))
        {
            function.set_linkage(Linkage::Strong);
        }
    }
    module.variables().for_each(|variable| variable.set_linkage(Linkage::Strong));
    module.to_bitcode()
}

impl Part {
    /// Reads this part's functions. Others' statics come as copies, so that constants still fold.
    pub(super) fn extract<'c>(
        &self,
        context: &'c Context,
        bitcode: &'c [u8],
    ) -> Result<Module<'c>> {
        let activity = format!("extracting {}", self.description);
        let _activity = guard::activity(&activity);
        let module = context.load_lazily(bitcode).map_err(|cause| Error::llvm(&activity, cause))?;
        for (index, function) in
            module.functions().enumerate().filter(|(_, it)| !it.is_declaration())
        {
            match self.functions.contains(&index) {
                true => module.load_body(function),
                false => function.set_linkage(Linkage::Copy),
            }
        }
        // The C API has no other way to drop a body.
        module.run("elim-avail-extern");
        if self.number != 0 {
            let statics = module.variables().filter(|variable| !variable.is_declaration());
            statics.for_each(|variable| variable.set_linkage(Linkage::Copy));
        }
        Ok(module)
    }
}
