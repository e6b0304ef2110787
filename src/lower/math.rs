//! Float operations that NVPTX aborts on, approximates or gets wrong become calls of C routines.

use super::build::{by_lane, call, replace_by_lane};
use super::math_library::Provider;
use crate::llvm::{Builder, Call, Cast, Module, Opcode, Type, TypeKind, Value};

/// The intrinsics that a routine of the same name computes.
const DIRECT: [&str; 19] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "exp10", "log", "log2", "log10", "pow", "powi", "ldexp",
];

pub(super) fn call_routines(module: &Module<'_>, provider: Provider) {
    let math = Math { module, provider };
    for intrinsic in module.functions().filter(|function| function.is_intrinsic()) {
        let name = intrinsic.name();
        let operation = name.split('.').nth(1).unwrap_or_default();
        // No library has routines for `f128`, so a check refuses those.
        let calls = || intrinsic.calls().into_iter().filter(|call| call.operand(0).ty().is_float());
        match operation {
            _ if DIRECT.contains(&operation) => calls().for_each(|call| {
                replace_by_lane(module, *call, &call.arguments(), |builder, operands, _| {
                    math.compute(builder, operation, operands)
                });
            }),
            "lround" | "llround" | "lrint" | "llrint" => calls().for_each(|call| {
                replace_by_lane(module, *call, &call.arguments(), |builder, operands, integer| {
                    let whole = math.compute(builder, operation.trim_start_matches('l'), operands);
                    builder.cast(Cast::FloatToSigned, whole, integer)
                });
            }),
            // Every float that the GPU holds is canonical.
            "canonicalize" => calls().for_each(|call| call.replace_with(call.operand(0))),
            // LLVM 20 aborts on these. PTX's own `min` and `max` have their meaning.
            "minimumnum" | "maximumnum" if module.context.backend.major_version() == 20 => {
                let older = name.replace("imumnum", "num");
                calls().for_each(|call| {
                    call.set_callee(module.declare(&older, call.signature()).value());
                });
            }
            "sincos" => calls().for_each(|call| math.replace_pair(call, ["sin", "cos"])),
            "modf" => calls().for_each(|call| math.replace_pair(call, ["modf_fraction", "trunc"])),
            _ => {}
        }
    }

    // NVPTX expands `frem` to `x - trunc(x / y) * y`, which is wrong for large quotients.
    for remainder in
        module.instructions().filter(|it| it.opcode() == Opcode::FRem && it.ty().is_float())
    {
        let operands = Vec::from_iter(remainder.operands());
        replace_by_lane(module, remainder, &operands, |builder, operands, _| {
            math.compute(builder, "fmod", operands)
        });
    }
}

#[derive(Clone, Copy)]
pub(super) struct Math<'a, 'c> {
    pub(super) module: &'a Module<'c>,
    pub(super) provider: Provider,
}

impl<'c> Math<'_, 'c> {
    /// Applies an operation to scalars. The first gives the type, and 16-bit floats go through
    /// `f32`.
    pub(super) fn compute(
        self,
        builder: &Builder<'c>,
        operation: &str,
        operands: &[Value<'c>],
    ) -> Value<'c> {
        let (context, narrow) = (self.module.context, operands[0].ty());
        let wide = if narrow.kind() == TypeKind::F64 { narrow } else { Type::f32(context) };
        let widen = |&operand: &Value<'c>| match operand.ty().kind() {
            TypeKind::Integer(_) => builder.cast(Cast::Signed, operand, Type::integer(context, 32)),
            _ => builder.cast(Cast::Float, operand, wide),
        };
        let operands: Vec<_> = operands.iter().map(widen).collect();
        let provider = if wide == narrow { self.provider } else { self.provider.precise() };
        let routine = provider.routine(operation, wide);
        builder.cast(Cast::Float, call(self.module, builder, &routine, wide, &operands), narrow)
    }

    /// Replaces an intrinsic that returns the results of two operations.
    fn replace_pair(self, call: Call<'c>, operations: [&str; 2]) {
        let (builder, operand) = (Builder::before(self.module.context, *call), call.operand(0));
        let results = operations.map(|operation| {
            by_lane(&builder, &[operand], operand.ty(), |builder, lane, _| {
                self.compute(builder, operation, lane)
            })
        });
        call.replace_with(builder.compose(call.ty(), results));
    }
}
