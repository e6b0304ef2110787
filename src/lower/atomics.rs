//! Atomic operations, with the meaning that Rust gives them.

use rustc_hash::FxHashSet;

use super::build::{call, define};
use crate::llvm::{
    AddressSpace, Builder, Function, Instruction, Linkage, Module, Opcode, Ordering, Type,
    TypeKind, Value,
};
use crate::target::Arch;

/// Turns an ordered access into fences around a relaxed one, as PTX's memory model defines it.
///
/// LLVM 20 to 22 drop the ordering of a read-modify-write in silence. They abort on an ordered
/// load or store before sm_70, and on a compiler fence anywhere.
pub(super) fn spell_out_orderings(module: &Module<'_>, arch: Arch) {
    for atomic in module.instructions() {
        let Some(ordering) = atomic.ordering() else { continue };
        let (reads, writes) = match atomic.opcode() {
            Opcode::Fence if atomic.is_single_threaded() => {
                atomic.replace_with(Builder::before(module.context, atomic).compiler_fence());
                continue;
            }
            Opcode::AtomicRmw | Opcode::CmpXchg => (true, true),
            Opcode::Load if arch < Arch::sm(70) => (true, false),
            Opcode::Store if arch < Arch::sm(70) => (false, true),
            _ => continue,
        };
        let fence = |before, ordering| match Builder::before(module.context, before) {
            builder if atomic.is_single_threaded() => _ = builder.compiler_fence(),
            builder => builder.fence(ordering, atomic),
        };
        match ordering {
            Ordering::SeqCst => fence(atomic, Ordering::SeqCst),
            Ordering::Release | Ordering::AcqRel if writes => fence(atomic, Ordering::AcqRel),
            _ => {}
        }
        if reads && ordering != Ordering::Release {
            fence(atomic.next().expect("a block ends in a terminator"), Ordering::AcqRel);
        }
        atomic.relax();
    }
}

/// `atom` faults on the stack, where no other thread can look anyway. So one whose pointer may
/// lead there tests it first. Says whether it left helpers to inline.
pub(super) fn guard_stack(module: &Module<'_>) -> bool {
    let is_atom = |it: &Instruction| matches!(it.opcode(), Opcode::AtomicRmw | Opcode::CmpXchg);
    let atoms: Vec<_> =
        module.instructions().filter(|it| is_atom(it) && may_be_stack(it.operand(0))).collect();
    for &atom in &atoms {
        let operands = Vec::from_iter(atom.operands());
        let builder = Builder::before(module.context, atom);
        atom.replace_with(builder.call(guarded(module, atom), &operands).value());
    }
    !atoms.is_empty()
}

fn guarded<'c>(module: &Module<'c>, atom: Instruction<'c>) -> Function<'c> {
    let context = module.context;
    let signature = atom.ty().function(atom.operands().map(Value::ty));
    let plain = define(module, signature, |builder, operands| builder.copy(atom, operands));
    plain.run("lower-atomic");

    let guarded = module.add_function("helper", signature);
    guarded.set_linkage(Linkage::Local);
    let operands = guarded.parameters();
    let [entry, on_stack, elsewhere] = [(); 3].map(|()| Builder::append(context, guarded));
    let is_local =
        call(module, &entry, "llvm.nvvm.isspacep.local", Type::integer(context, 1), &operands[..1]);
    entry.branch(is_local, &on_stack, &elsewhere);
    let results = (on_stack.call(plain, &operands).value(), elsewhere.copy(atom, &operands));
    on_stack.ret(results.0);
    elsewhere.ret(results.1);
    for helper in [plain, guarded] {
        helper.attributes().add("alwaysinline");
    }
    guarded
}

/// False if the pointer is known to come from a static or from the host.
fn may_be_stack(pointer: Value<'_>) -> bool {
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        let is_generic = pointer.ty().kind() == TypeKind::Pointer(AddressSpace::GENERIC);
        if !seen.insert(pointer) || !is_generic || pointer.is_constant() || is_from_host(pointer) {
            continue;
        }
        match (pointer.base_pointer(), pointer.as_instruction().map(Instruction::opcode)) {
            (Some(base), _) => pending.push(base),
            (_, Some(Opcode::Phi | Opcode::Select)) => pending.extend(pointer.operands()),
            _ => return true,
        }
    }
    false
}

fn is_from_host(pointer: Value<'_>) -> bool {
    pointer.parameter_of().filter(|function| function.is_kernel()).is_some_and(|kernel| {
        let index = kernel.parameters().iter().position(|&parameter| parameter == pointer);
        index.is_some_and(|index| kernel.parameter_attributes(index).by_value().is_none())
    })
}
