//! Merges the copies of a collective that has no unaligned form back into one instruction.
//!
//! Each arm leaves its operands and its own number in variables, and jumps to the one instruction.
//! A switch on that number then leads back into the arm. So each thread executes exactly the
//! operations that it did before, in the same order, and the rewrite is sound even where the
//! "copies" were written by hand. What changes is that threads of different arms now meet.

use rustc_hash::FxHashMap;

use super::{Collective, find};
use crate::analysis::{Divergence, Reaching};
use crate::llvm::{Block, Builder, Call, Function, Instruction, Module, Type, TypeKind, Value};
use crate::model::Program;

/// Inlining a recursive function would never end. No copied call lies anywhere near this deep.
const MOST_INLININGS: usize = 64;

enum Remedy<'c> {
    Merge(Vec<Call<'c>>),
    /// One arm calls a function, and another may hold that function's body.
    Inline(Call<'c>),
}

pub(crate) fn merge_copies(program: &mut Program<'_>) {
    let (module, arch) = (&program.module, program.settings.target.arch);
    let must_be_one = |kind| kind == Collective::Aligned || !arch.schedules_threads_apart();
    let mut inlinings = FxHashMap::<_, usize>::default();
    // A merge leaves the function with fewer sites. It also spoils the analysis of that function,
    // so each round applies one remedy to each.
    loop {
        let reaching = Reaching::of(module, find(program, must_be_one));
        let divergence = Divergence::of(&reaching);
        let (mut merged, mut must_inline) = (false, false);
        for function in module.functions().filter(|it| reaching.functions.contains(it)) {
            let inlined = inlinings.entry(function.name()).or_default();
            match remedy(function, &reaching, &divergence, *inlined < MOST_INLININGS) {
                Some(Remedy::Merge(copies)) => {
                    merge(module, &copies);
                    merged = true;
                }
                Some(Remedy::Inline(call)) => {
                    call.attributes().remove("noinline");
                    call.attributes().add("alwaysinline");
                    *inlined += 1;
                    must_inline = true;
                }
                None => {}
            }
        }
        if must_inline {
            module.run("always-inline,globaldce");
        } else if !merged {
            return;
        }
    }
}

/// Looks for a divergent branch with the same collective first in two of its arms.
fn remedy<'c>(
    function: Function<'c>,
    reaching: &Reaching<'c>,
    divergence: &Divergence<'c>,
    may_inline: bool,
) -> Option<Remedy<'c>> {
    let first_in = |block: Block<'c>| {
        block.instructions().find(|it| reaching.sites.contains(it)).and_then(|it| it.as_call())
    };
    let (flow, mut to_inline) = (divergence.flow(function), None);
    for fork in divergence.forks(function) {
        let mut in_earlier_arms: Vec<Call<'c>> = Vec::new();
        for &arm in flow.arms(fork) {
            let blocks = flow.until_join(fork, &[arm], |block| first_in(block).is_some());
            let firsts: Vec<_> = blocks.into_iter().filter_map(first_in).collect();
            for &site in &firsts {
                for &other in in_earlier_arms.iter().filter(|&&other| other != site) {
                    if is_same_operation(site, other) {
                        return Some(Remedy::Merge(vec![other, site]));
                    }
                    to_inline = to_inline.or([other, site].into_iter().find(|&it| has_body(it)));
                }
            }
            in_earlier_arms.extend(firsts);
        }
    }
    to_inline.filter(|_| may_inline).map(Remedy::Inline)
}

fn has_body(call: Call<'_>) -> bool {
    let callee = call.callee().as_function();
    callee.is_some_and(|callee| !callee.is_declaration() && callee != call.function())
}

fn is_same_operation<'c>(a: Call<'c>, b: Call<'c>) -> bool {
    if a.is_indirect() && b.is_indirect() {
        return a.signature() == b.signature();
    }
    let needs_constant = |index| match (a.callee().as_function(), a.callee().as_inline_asm()) {
        (Some(callee), _) => callee.parameter_attributes(index).has("immarg"),
        (_, asm) => asm.is_some_and(|it| it.constraints().split(',').any(|c| c == "n" || c == "i")),
    };
    let pairs = a.arguments().into_iter().zip(b.arguments()).enumerate();
    let mut differing_constants = pairs.filter(|(_, (x, y))| x != y && x.is_constant());
    a.callee() == b.callee() && !differing_constants.any(|(index, _)| needs_constant(index))
}

fn merge<'c>(module: &Module<'c>, copies: &[Call<'c>]) {
    let (context, model) = (module.context, copies[0]);
    let function = model.function();
    let variable = |ty| Builder::at_entry(context, function).stack_slot(ty);
    let number_type = Type::integer(context, 32);
    let arm_number = variable(number_type);
    let result = (model.ty().kind() != TypeKind::Void).then(|| variable(model.ty()));
    // The callee is an operand too. One that all copies share may have to stay a constant.
    let is_fixed = |index: usize, operand: Value<'c>| {
        let is_computed = operand.as_instruction().is_some();
        !is_computed && copies.iter().all(|copy| copy.operand(index) == operand)
    };
    let operands: Vec<_> = (model.operands().enumerate())
        .map(|(index, operand)| (!is_fixed(index, operand)).then(|| variable(operand.ty())))
        .collect();

    // The copies are cut loose from their operands and users, and a block is made to start at each.
    let mut arms = Vec::new();
    for (number, &copy) in (0..).zip(copies) {
        let builder = Builder::before(context, *copy);
        builder.store(Value::integer(number_type, number), arm_number);
        for (index, slot) in operands.iter().enumerate() {
            if let &Some(slot) = slot {
                builder.store(copy.operand(index), slot);
                copy.set_operand(index, Value::undefined(copy.operand(index).ty()));
            }
        }
        if let Some(slot) = result {
            copy.replace_uses_with(Builder::after(context, *copy).load(copy.ty(), slot));
        }
        arms.push((number, copy.split_block(context), copy.block()));
    }

    // The new edges break the rule that a value's definition comes first on every path to its use.
    // Variables in memory have no such rule, and `mem2reg` afterwards makes the phis that it takes.
    function.attributes().remove("optnone");
    function.run("reg2mem");

    let meeting = Builder::append(context, function);
    for (index, slot) in operands.iter().enumerate() {
        if let &Some(slot) = slot {
            model.set_operand(index, meeting.load(model.operand(index).ty(), slot));
        }
    }
    meeting.take_over(*model);
    // The new edges can make loops that the arms go round differently. LLVM would unroll one despite
    // `convergent`, and so part the threads again.
    model.attributes().add("noduplicate");
    copies[1..].iter().for_each(|&copy| Instruction::erase(*copy));
    if let Some(slot) = result {
        meeting.store(model.value(), slot);
    }
    for &(_, before, after) in &arms {
        before.redirect(after, meeting.block());
    }
    let cases: Vec<_> = arms[1..].iter().map(|&(number, _, after)| (number, after)).collect();
    let number = meeting.load(number_type, arm_number);
    meeting.switch(number, &cases, arms[0].2);
    function.run("mem2reg,adce");
}
