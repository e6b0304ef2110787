//! Which memory a pointer leads into, as far as its own function shows.

use rustc_hash::FxHashSet;

use crate::llvm::{AddressSpace, Instruction, Opcode, TypeKind, Value};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Stack,
    Constant,
    /// A static, or memory that the host passed. It is not the stack.
    Elsewhere,
    Unknown,
}

pub(crate) fn origin(pointer: Value<'_>) -> Origin {
    let (mut pending, mut seen, mut found) = (vec![pointer], FxHashSet::default(), None);
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match (root_origin(value), found) {
            (None, _) => match sources(value) {
                Some(sources) => pending.extend(sources),
                None => return Origin::Unknown,
            },
            (Some(new), None) => found = Some(new),
            (Some(new), Some(old)) if new == old => {}
            (Some(Origin::Stack), _) | (_, Some(Origin::Stack)) => return Origin::Unknown,
            _ => found = Some(Origin::Elsewhere),
        }
    }
    found.unwrap_or(Origin::Unknown)
}

/// The origin of a value that shows it by itself.
fn root_origin(value: Value<'_>) -> Option<Origin> {
    match value.ty().kind() {
        TypeKind::Pointer(AddressSpace::LOCAL) => return Some(Origin::Stack),
        TypeKind::Pointer(AddressSpace::CONSTANT) => return Some(Origin::Constant),
        TypeKind::Pointer(space) if space != AddressSpace::GENERIC => {
            return Some(Origin::Elsewhere);
        }
        _ => {}
    }
    if value.as_instruction().map(Instruction::opcode) == Some(Opcode::Alloca) {
        return Some(Origin::Stack);
    }
    let is_static = value.is_constant() && value.base_pointer().is_none();
    (is_static || is_from_host(value)).then_some(Origin::Elsewhere)
}

/// The values that `value` is made from without any change to the memory that it leads into.
fn sources(value: Value<'_>) -> Option<Vec<Value<'_>>> {
    if let Some(base) = value.base_pointer() {
        return Some(vec![base]);
    }
    match value.as_instruction()?.opcode() {
        Opcode::Phi => Some(value.operands().collect()),
        Opcode::Select => Some(value.operands().skip(1).collect()),
        // rustc passes a structure of pointers to a kernel as an array of integers.
        Opcode::IntegerToPointer | Opcode::ExtractField => Some(vec![value.operand(0)]),
        _ => None,
    }
}

/// A `byval` parameter is no such value: it points to the thread's own copy.
fn is_from_host(value: Value<'_>) -> bool {
    value.parameter_of().filter(|function| function.is_kernel()).is_some_and(|kernel| {
        let index = kernel.parameters().iter().position(|&parameter| parameter == value);
        index.is_some_and(|index| kernel.parameter_attributes(index).by_value().is_none())
    })
}
