//! Statics that cannot mean on a GPU what they say.

use rustc_hash::FxHashSet;

use crate::error::Error;
use crate::llvm::{AddressSpace, Instruction, Opcode, Value, Variable};
use crate::model::{Program, Reference, references, uses_at, uses_of};
use crate::names::demangle;

const CONSTRUCTOR_SECTIONS: [&str; 5] =
    [".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"];

/// Thread-locals and constructors.
pub(super) fn meaningless<'c>(program: &Program<'c>) -> Vec<Error> {
    let fault = |variable: Variable<'c>| {
        let (name, section) = (|| demangle(&variable.name()), variable.section());
        let users = || uses_of(*variable);
        if variable.is_thread_local() {
            return Some(Error::Unsupported {
                what: format!("`{}` is thread-local, which PTX has no storage for", name()),
                users: users(),
                help: "use a local variable, and pass it down",
            });
        }
        let is_constructor = CONSTRUCTOR_SECTIONS.iter().any(|start| section.starts_with(start));
        is_constructor.then(|| Error::Constructor { name: name(), list: section, users: users() })
    };
    program.module.variables().filter_map(fault).collect()
}

/// Stores to constant memory, as far as the address can be followed.
pub(super) fn constant_stores<'c>(program: &Program<'c>) -> Vec<Error> {
    let constants = program.module.variables().filter(|it| it.space() == AddressSpace::CONSTANT);
    let fault = |variable: Variable<'c>| {
        let stores = stores_through(variable.value());
        (!stores.is_empty()).then(|| Error::Unsupported {
            what: format!("store to `{}`, which is in constant memory", demangle(&variable.name())),
            users: uses_at(stores),
            help: "only the host can write a `.const` static: drop the link_section to write it from a kernel",
        })
    };
    constants.filter_map(fault).collect()
}

fn stores_through(address: Value<'_>) -> Vec<Instruction<'_>> {
    let (mut stores, mut pending, mut seen) = (Vec::new(), vec![address], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            if user.base_pointer() == Some(pointer) {
                pending.extend(seen.insert(user).then_some(user));
            } else if let Some(instruction) = user.as_instruction() {
                stores.extend((written_by(instruction) == Some(pointer)).then_some(instruction));
            }
        }
    }
    stores
}

fn written_by(instruction: Instruction<'_>) -> Option<Value<'_>> {
    let is_copy =
        || instruction.as_call().is_some_and(|call| call.callee().name().starts_with("llvm.mem"));
    match instruction.opcode() {
        Opcode::Store => Some(instruction.operand(1)),
        Opcode::AtomicRmw | Opcode::CmpXchg => Some(instruction.operand(0)),
        _ => is_copy().then(|| instruction.operand(0)),
    }
}

/// Initialisers that hold the address of shared memory, which differs from block to block.
pub(super) fn shared_addresses<'c>(program: &Program<'c>) -> Vec<Error> {
    let fault = |holder: Variable<'c>| {
        let shared = references(*holder).into_iter().find_map(|reference| match reference {
            Reference::Global(global) if global.space() == AddressSpace::SHARED => Some(global),
            _ => None,
        })?;
        let (name, shared) = (demangle(&holder.name()), demangle(&shared.name()));
        Some(Error::Unsupported {
            what: format!(
                "the initialiser of `{name}` holds the address of shared static `{shared}`"
            ),
            users: uses_of(*holder),
            help: "shared memory has no address until a block runs: take it inside the kernel",
        })
    };
    program.module.variables().filter_map(fault).collect()
}
