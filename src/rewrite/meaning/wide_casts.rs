//! Casts between floats and integers of over 64 bits, on which LLVM 20 to 22 abort.

use crate::llvm::{Cast, Instruction, Module, Opcode, Type, TypeKind};
use crate::rewrite::build::{call_routine, replace_by_lane};

pub(crate) fn call_routines(module: &Module<'_>) {
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::SignedToFloat => to_float(module, instruction, Cast::Signed, ""),
            Opcode::UnsignedToFloat => to_float(module, instruction, Cast::Unsigned, "un"),
            Opcode::FloatToSigned => to_integer(module, instruction, ""),
            Opcode::FloatToUnsigned => to_integer(module, instruction, "uns"),
            _ => {}
        }
    }
    // Rust's `as` saturates and takes NaN to zero, and so do the routines.
    for intrinsic in module.functions().filter(|function| function.is_intrinsic()) {
        let sign = match intrinsic.name() {
            name if name.starts_with("llvm.fptosi.sat.") => "",
            name if name.starts_with("llvm.fptoui.sat.") => "uns",
            _ => continue,
        };
        if intrinsic.value_type().result().scalar().kind() == TypeKind::Integer(128) {
            intrinsic.calls().into_iter().for_each(|call| to_integer(module, *call, sign));
        }
    }
}

fn to_float<'c>(module: &Module<'c>, cast: Instruction<'c>, extend: Cast, sign: &str) {
    let integer = cast.operand(0);
    let Some((float, mode)) = routine_type(module, integer.ty(), cast.ty()) else { return };
    // `f32` holds every integer that `f16` does not overflow on, so going through it rounds once.
    replace_by_lane(module, cast, &[integer], |builder, lane, result| {
        let wide = builder.cast(extend, lane[0], Type::integer(module.context, 128));
        let routine = format!("__float{sign}ti{mode}");
        builder.cast(Cast::Float, call_routine(module, builder, &routine, float, &[wide]), result)
    });
}

fn to_integer<'c>(module: &Module<'c>, cast: Instruction<'c>, sign: &str) {
    let value = cast.operand(0);
    let Some((float, mode)) = routine_type(module, cast.ty(), value.ty()) else { return };
    replace_by_lane(module, cast, &[value], |builder, lane, result| {
        let (value, wide) =
            (builder.cast(Cast::Float, lane[0], float), Type::integer(module.context, 128));
        let routine = format!("__fix{sign}{mode}ti");
        builder.cast(
            Cast::Unsigned,
            call_routine(module, builder, &routine, wide, &[value]),
            result,
        )
    });
}

/// The float type to convert through, and its letters in a routine's name, if a cast needs one.
fn routine_type<'c>(
    module: &Module<'c>,
    integer: Type<'c>,
    float: Type<'c>,
) -> Option<(Type<'c>, &'static str)> {
    match (integer.scalar().kind(), float.scalar().kind()) {
        (TypeKind::Integer(65..=128), TypeKind::F64) => Some((float.scalar(), "df")),
        (TypeKind::Integer(65..=128), TypeKind::F16 | TypeKind::BF16 | TypeKind::F32) => {
            Some((Type::f32(module.context), "sf"))
        }
        _ => None,
    }
}
