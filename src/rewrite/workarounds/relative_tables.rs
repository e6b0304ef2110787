//! Lookup tables of 32-bit offsets, which rustc's LLVM 20 makes of a `match` that returns
//! pointers. PTX cannot subtract addresses in an initialiser, so they become tables of pointers.

use crate::llvm::{Builder, Linkage, Module, Type, Value, Variable};

pub(crate) fn make_absolute(module: &Module<'_>) {
    let mut tables = rustc_hash::FxHashMap::default();
    for call in module.intrinsic_calls("llvm.load.relative.") {
        let Some(relative) = call.operand(0).as_variable() else { continue };
        let Some(absolute) = *tables.entry(relative).or_insert_with(|| absolute(module, relative))
        else {
            continue;
        };
        // The offset counts the bytes of 4-byte entries, so this steps over 8-byte ones.
        let builder = Builder::before(module.context, *call);
        let entry =
            builder.step(Type::integer(module.context, 16), absolute.value(), call.operand(1));
        call.replace_with(builder.load(call.ty(), entry));
    }
}

fn absolute<'c>(module: &Module<'c>, relative: Variable<'c>) -> Option<Variable<'c>> {
    // An entry is `trunc(sub(ptrtoint TARGET, ptrtoint TABLE))`.
    let inner = |value: Value<'c>| value.operands().next();
    let target = |entry| inner(entry).and_then(inner).and_then(inner);
    let targets: Vec<_> = relative.initializer()?.operands().map(target).collect::<Option<_>>()?;
    let pointers = Value::array(Type::pointer(module.context), &targets);
    let table = module.add_variable(pointers.ty(), relative.space());
    table.set_initializer(pointers);
    table.set_linkage(Linkage::Local);
    table.set_immutable(true);
    table.set_alignment(module.alignment_of(pointers.ty()));
    Some(table)
}
