//! Chooses the functions whose barriers must be written in the unaligned form.
//!
//! From sm_70, `barrier.sync` counts the threads that arrive at its number, wherever they are. So it
//! does all that `bar.sync` does, and stays right when it is copied. It can cost a few instructions,
//! so a kernel keeps `bar.sync` if all its threads plainly execute the same barriers.

use super::{Collective, find};
use crate::analysis::{Divergence, Reaching};
use crate::llvm::Instruction;
use crate::model::{Graph, Program};

/// Marks the functions in the symbol table, for the join to respell.
pub(crate) fn choose_unaligned(program: &mut Program<'_>) {
    if !program.settings.target.arch.schedules_threads_apart() {
        return;
    }
    let module = &program.module;
    let barriers = Reaching::of(module, find(program, |kind| kind == Collective::Barrier));
    let divergence = Divergence::of(&barriers);
    let is_in_doubt =
        |site: &Instruction| divergence.is_parted(*site) || site.function().has_unseen_callers();
    let doubtful: Vec<_> = barriers.sites.iter().copied().filter(is_in_doubt).collect();
    if doubtful.is_empty() {
        return;
    }

    // A thread in one arm may meet a thread that is already at any later barrier of the kernel, so
    // all of that kernel's barriers change together.
    let callers = Reaching::of(module, doubtful).functions;
    let graph = Graph::of(module);
    let is_caller =
        |node: &usize| graph.globals[*node].as_function().is_some_and(|it| callers.contains(&it));
    let reach = graph.edges.reach((0..graph.globals.len()).filter(is_caller));
    for node in reach.nodes {
        program.symbols.entry(&graph.globals[node].name()).has_unaligned_barriers = true;
    }
}
