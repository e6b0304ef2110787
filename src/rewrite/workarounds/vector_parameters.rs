//! Vectors that the back end passes wrongly to and from functions.
//!
//! LLVM 20 and 21 abort on a vector of under four bytes, or write four bytes for it. LLVM 20 to 23
//! write a byte for each lane of a vector of bits. Every function and call now passes an array of one
//! integer instead, which has the vector's size, alignment and bytes. LLVM 21 also crashes on a vector
//! of `f32` from sm_100 on, so that is passed as a vector of integers.

use crate::llvm::{Attributes, Builder, Call, Function, Module, Opcode, Type, TypeKind, Value};
use crate::rewrite::build::through_memory;

pub(crate) fn pass_as_integers(module: &Module<'_>) {
    let changes = |signature| passable_signature(module, signature) != signature;
    let mut calls: Vec<_> = module.calls().filter(|call| changes(call.signature())).collect();
    calls.retain(|call| call.intrinsic().is_none() && call.callee().as_inline_asm().is_none());
    for call in calls {
        retype_call(module, call);
    }
    let functions = module.functions().filter(|it| !it.is_intrinsic() && changes(it.value_type()));
    for function in functions.collect::<Vec<_>>() {
        retype_function(module, function);
    }
}

fn passable<'c>(module: &Module<'c>, ty: Type<'c>) -> Type<'c> {
    let TypeKind::Vector(lanes) = ty.kind() else { return ty };
    let integer = |bits: u64| Type::integer(module.context, bits as u32);
    match (ty.scalar().kind(), lanes, module.context.backend.major_version()) {
        (TypeKind::Integer(1), ..) | (TypeKind::Integer(8), ..4, ..=21) => {
            integer(8 * module.size_of(ty)).array(1)
        }
        (TypeKind::F32, _, 21) => integer(32).vector(lanes),
        _ => ty,
    }
}

fn passable_signature<'c>(module: &Module<'c>, signature: Type<'c>) -> Type<'c> {
    let (result, parameters) = (signature.result(), signature.parameters());
    if parameters.iter().chain([&result]).all(|&ty| passable(module, ty) == ty) {
        return signature;
    }
    passable(module, result).function(parameters.into_iter().map(|ty| passable(module, ty)))
}

fn retype_call<'c>(module: &Module<'c>, call: Call<'c>) {
    let builder = Builder::before(module.context, *call);
    let convert = |value: Value<'c>| through_memory(&builder, value, passable(module, value.ty()));
    let arguments: Vec<_> = call.arguments().into_iter().map(convert).collect();
    let signature = passable_signature(module, call.signature());
    let retyped = builder.call_as(signature, call.callee(), &arguments);
    retyped.attributes().copy_from(call.attributes());
    for (index, &argument) in arguments.iter().enumerate() {
        if argument == call.operand(index) {
            retyped.argument_attributes(index).copy_from(call.argument_attributes(index));
        }
    }
    call.replace_with(through_memory(&builder, retyped.value(), call.ty()));
}

fn retype_function<'c>(module: &Module<'c>, old: Function<'c>) {
    let new = module.add_function("", passable_signature(module, old.value_type()));
    new.imitate(old);
    new.take_body_of(old);
    new.set_linkage(old.linkage());
    drop_claims(new.result_attributes());
    for (index, (old, parameter)) in old.parameters().into_iter().zip(new.parameters()).enumerate()
    {
        drop_claims(new.parameter_attributes(index));
        if !new.is_declaration() {
            let builder = Builder::at_entry(module.context, new);
            old.replace_uses_with(through_memory(&builder, parameter, old.ty()));
        }
    }
    let result = new.value_type().result();
    let mut exits: Vec<_> = new.instructions().filter(|it| it.opcode() == Opcode::Return).collect();
    exits.retain(|_| result != old.value_type().result());
    for exit in exits {
        let builder = Builder::before(module.context, exit);
        let value = through_memory(&builder, exit.operand(0), result);
        builder.ret(value);
        exit.erase();
    }
    old.hand_over_to(*new);
    old.replace_with(new.value());
}

/// Claims about a value's range fit only the type that they were made for.
fn drop_claims(attributes: Attributes<'_>) {
    attributes.remove("range");
    attributes.remove("nofpclass");
}
