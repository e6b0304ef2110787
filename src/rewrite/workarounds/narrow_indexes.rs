//! LLVM 20 to 23 work out the distance between two elements in the width of their indexes before
//! those were extended (llvm-project 223500). With `u8` indexes, elements that are 256 bytes apart
//! then count as one, and their loads or stores are merged.
//!
//! The vectoriser does that only for the last index of an address. So an element `i` of type `T`
//! becomes element 0 of element `i` of type `[1 x T]`, which is the same address.

use crate::llvm::{Builder, Instruction, Module, Opcode, TypeKind, Value};

/// The back end pulls constants out of a sum, which can leave an extension as the whole index.
const DEEPEST_SUM: usize = 6;

pub(crate) fn hide<'c>(module: &Module<'c>, address: Instruction<'c>) {
    if !matches!(address.ty().kind(), TypeKind::Pointer(_)) {
        return;
    }
    let indexes: Vec<_> = address.operands().skip(1).collect();
    if !indexes.last().is_some_and(|&last| may_be_extension(last, DEEPEST_SUM)) {
        return;
    }
    let builder = Builder::before(module.context, address);
    let (&last, outer) = indexes.split_last().expect("it has a last index");
    let (mut base, mut element) = (address.operand(0), address.stepped_type());
    if !outer.is_empty() {
        base = builder.address_like(address, element, base, outer);
        for index in &indexes[1..] {
            let field = || element.fields()[index.as_integer().expect("it names a field") as usize];
            element = element.element().unwrap_or_else(field);
        }
    }
    let zero = Value::zero(last.ty());
    address.replace_with(builder.address_like(address, element.array(1), base, &[last, zero]));
}

fn may_be_extension(index: Value<'_>, depth: usize) -> bool {
    match index.as_instruction().map(Instruction::opcode) {
        Some(Opcode::SignExtend | Opcode::ZeroExtend) => true,
        Some(Opcode::Add | Opcode::Sub | Opcode::Or) => {
            depth == 0 || index.operands().any(|operand| may_be_extension(operand, depth - 1))
        }
        _ => false,
    }
}
