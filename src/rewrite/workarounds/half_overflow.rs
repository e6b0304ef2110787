//! The optimiser of LLVM 20 to 23 takes an integer with few significant bits to fit an `f16` exactly,
//! however large it is. It then drops the conversion, and with it the overflow to infinity.
//!
//! The integer is clamped to 65,535 either way first. That has too many bits to seem exact, and it
//! gives infinity as all larger numbers do.

use crate::llvm::{Builder, Cast, Module, Opcode, Type, TypeKind, Value};
use crate::rewrite::build::{by_lane, call};

const OVERFLOWING: i64 = 65_535;

pub(crate) fn keep_half_overflow(module: &Module<'_>) {
    for cast in module.instructions() {
        let bounds: &[_] = match cast.opcode() {
            Opcode::UnsignedToFloat => &[("umin", OVERFLOWING)],
            Opcode::SignedToFloat => &[("smin", OVERFLOWING), ("smax", -OVERFLOWING)],
            _ => continue,
        };
        let integer = cast.operand(0);
        if let (TypeKind::F16, TypeKind::Integer(17..=64)) =
            (cast.ty().scalar().kind(), integer.ty().scalar().kind())
        {
            let builder = Builder::before(module.context, cast);
            let clamped = by_lane(&builder, &[integer], integer.ty(), |builder, lanes, ty| {
                let mut lane = lanes[0];
                for &(operation, bound) in bounds {
                    let bound =
                        Value::integer(Type::integer(module.context, 64), bound.cast_unsigned());
                    let operands = [lane, builder.cast(Cast::Signed, bound, ty)];
                    lane = call(module, builder, &format!("llvm.{operation}.{ty}"), ty, &operands);
                }
                lane
            });
            cast.set_operand(0, clamped);
        }
    }
}
