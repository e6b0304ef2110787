//! Calls whose signature differs from the callee's.
//!
//! Rust declares a pointer where the definition has a `u64`, or passes an array where clang has a
//! `byval` structure. LLVM makes such a call indirect and never inlines it, and ptxas does not
//! check it. Where PTX passes both forms alike, the call is rewritten. Otherwise it is refused.

use crate::error::{Error, Result};
use crate::llvm::{Attributes, Builder, Call, Function, Module, Type, TypeKind};
use crate::model::{Program, uses_at};
use crate::names::demangle;
use crate::rewrite::build::{spill, through_memory};

pub(crate) fn reconcile(program: &mut Program<'_>) -> Result<()> {
    let module = &program.module;
    let (mut repairable, mut errors) = (Vec::new(), Vec::new());
    for callee in module.functions().filter(|function| !function.is_intrinsic()) {
        let calls =
            callee.calls().into_iter().filter(|call| call.signature() != callee.value_type());
        let (alike, unlike): (Vec<_>, Vec<_>) =
            calls.partition(|&call| is_alike(module, call, callee));
        repairable.extend(alike.into_iter().map(|call| (call, callee)));
        errors.extend(unlike.first().map(|first| Error::Signature {
            callee: demangle(&callee.name()),
            defined: show(callee.value_type(), |index| callee.parameter_attributes(index)),
            called: show(first.signature(), |index| first.argument_attributes(index)),
            users: uses_at(unlike.iter().map(|call| **call)),
        }));
    }
    Error::all(errors)?;
    for (call, callee) in repairable {
        repair(module, call, callee);
    }
    Ok(())
}

/// The types of what is passed: for a `byval` pointer, that is what it points to.
fn passed<'c>(signature: Type<'c>, attributes: impl Fn(usize) -> Attributes<'c>) -> Vec<Type<'c>> {
    let parameters = signature.parameters().into_iter().enumerate();
    parameters.map(|(index, ty)| attributes(index).by_value().unwrap_or(ty)).collect()
}

pub(crate) fn is_alike<'c>(module: &Module<'c>, call: Call<'c>, callee: Function<'c>) -> bool {
    let alike = |(a, b): (Type<'c>, Type<'c>)| {
        let is_word = |ty: Type| matches!(ty.kind(), TypeKind::Integer(_) | TypeKind::Pointer(_));
        let is_bytes = |ty: Type| {
            matches!(ty.kind(), TypeKind::Array | TypeKind::Struct | TypeKind::Vector(_))
        };
        let same_sort = is_word(a) && is_word(b) || is_bytes(a) || is_bytes(b);
        a == b || same_sort && module.size_of(a) == module.size_of(b) && module.size_of(a) > 0
    };
    let given = passed(call.signature(), |index| call.argument_attributes(index));
    let taken = passed(callee.value_type(), |index| callee.parameter_attributes(index));
    given.len() == call.arguments().len()
        && given.len() == taken.len()
        && given.into_iter().zip(taken).all(alike)
        && alike((call.ty(), callee.value_type().result()))
}

/// Replaces the call with one that fits.
pub(crate) fn repair<'c>(module: &Module<'c>, call: Call<'c>, callee: Function<'c>) {
    let builder = Builder::before(module.context, *call);
    let pairs = call.arguments().into_iter().zip(callee.value_type().parameters()).enumerate();
    let arguments = pairs.map(|(index, (argument, ty))| {
        let given = call.argument_attributes(index).by_value();
        let value = given.map_or(argument, |pointee| builder.load(pointee, argument));
        match callee.parameter_attributes(index).by_value() {
            Some(_) => spill(&builder, value),
            None => through_memory(&builder, value, ty),
        }
    });
    let result = builder.call(callee, &arguments.collect::<Vec<_>>());
    call.replace_with(through_memory(&builder, result.value(), call.ty()));
}

fn show<'c>(signature: Type<'c>, attributes: impl Fn(usize) -> Attributes<'c>) -> String {
    signature.result().function(passed(signature, attributes)).as_signature()
}
