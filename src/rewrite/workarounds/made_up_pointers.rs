//! LLVM 22 takes an offset from a fixed address, such as null, to fit any address space, and then
//! crashes where it meets a real pointer. rustc writes that for a pointer made from an integer.
//!
//! The fixed address goes through a copy that LLVM cannot see through, which changes no value.

use crate::llvm::{Builder, Cast, Module, Opcode, Type};

pub(crate) fn hide_made_up_pointers(module: &Module<'_>) {
    let context = module.context;
    if context.backend.major_version() != 22 {
        return;
    }
    for address in module.instructions().filter(|it| it.opcode() == Opcode::ElementPointer) {
        let base = address.operand(0);
        if base.is_constant()
            && base.root_pointer().as_global().is_none()
            && base.ty() == Type::pointer(context)
        {
            let builder = Builder::before(context, address);
            let number =
                builder.opaque(builder.cast(Cast::Pointer, base, Type::integer(context, 64)));
            address.set_operand(0, builder.cast(Cast::IntegerToPointer, number, base.ty()));
        }
    }
}
