//! Operations on 128 bits, which PTX has few of.

use crate::error::Error;
use crate::llvm::{Instruction, Module, Opcode, TypeKind, Value};
use crate::model::{Program, uses_at};

pub(super) const WIDE_ATOMIC: &str = "a 128-bit atomic";

pub(super) fn is_wide_atomic<'c>(module: &Module<'c>, instruction: Instruction<'c>) -> bool {
    matches!(instruction.opcode(), Opcode::AtomicRmw | Opcode::CmpXchg)
        && module.size_of(instruction.operand(1).ty()) > 8
}

/// An `f128` may be moved, negated and reinterpreted, but nothing computes with one.
pub(super) fn quad_floats<'c>(program: &Program<'c>) -> Option<Error> {
    let is_quad = |value: Value| value.ty().scalar().kind() == TypeKind::F128;
    let is_fault = |&it: &Instruction| computes(it) && (is_quad(*it) || it.operands().any(is_quad));
    let faults: Vec<_> = program.module.instructions().filter(is_fault).collect();
    (!faults.is_empty()).then(|| Error::Unsupported {
        what: "f128 arithmetic, which neither PTX nor compiler_builtins has".into(),
        users: uses_at(faults),
        help: "use f64, or a crate that does quadruple precision with integers",
    })
}

fn computes(instruction: Instruction<'_>) -> bool {
    use Opcode::*;

    match instruction.opcode() {
        FAdd | FSub | FMul | FDiv | FRem | FCmp | FloatExtend | FloatTruncate | FloatToSigned
        | FloatToUnsigned | SignedToFloat | UnsignedToFloat => true,
        _ => {
            let callee = instruction.as_call().and_then(|call| call.callee().as_function());
            callee.filter(|callee| callee.is_intrinsic()).is_some_and(|intrinsic| {
                let name = intrinsic.name();
                !["llvm.fabs.", "llvm.copysign.", "llvm.is.fpclass."]
                    .iter()
                    .any(|it| name.starts_with(it))
            })
        }
    }
}
