//! Float operations that NVPTX aborts on, approximates or gets wrong become calls of C routines.

use super::math_provider::Provider;
use crate::llvm::{Builder, Call, Cast, Module, Opcode};
use crate::rewrite::build::{by_lane, replace_by_lane};

/// The intrinsics that a routine of the same name computes.
const DIRECT: [&str; 19] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2",
    "exp10", "log", "log2", "log10", "pow", "powi", "ldexp",
];

pub(crate) fn call_routines(module: &Module<'_>, provider: Provider) {
    for intrinsic in module.functions().filter(|function| function.is_intrinsic()) {
        let name = intrinsic.name();
        let operation = name.split('.').nth(1).unwrap_or_default();
        // No library has routines for `f128`, so a check refuses those.
        let calls = || intrinsic.calls().into_iter().filter(|call| call.operand(0).ty().is_float());
        match operation {
            _ if DIRECT.contains(&operation) => calls().for_each(|call| {
                replace_by_lane(module, *call, &call.arguments(), |builder, operands, _| {
                    provider.compute(module, builder, operation, operands)
                });
            }),
            "lround" | "llround" | "lrint" | "llrint" => calls().for_each(|call| {
                replace_by_lane(module, *call, &call.arguments(), |builder, operands, integer| {
                    let whole = provider.compute(
                        module,
                        builder,
                        operation.trim_start_matches('l'),
                        operands,
                    );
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
            "sincos" => {
                calls().for_each(|call| replace_pair(module, provider, call, ["sin", "cos"]));
            }
            "modf" => calls()
                .for_each(|call| replace_pair(module, provider, call, ["modf_fraction", "trunc"])),
            _ => {}
        }
    }

    // NVPTX expands `frem` to `x - trunc(x / y) * y`, which is wrong for large quotients.
    for remainder in
        module.instructions().filter(|it| it.opcode() == Opcode::FRem && it.ty().is_float())
    {
        let operands = Vec::from_iter(remainder.operands());
        replace_by_lane(module, remainder, &operands, |builder, operands, _| {
            provider.compute(module, builder, "fmod", operands)
        });
    }
}

/// Replaces an intrinsic that returns the results of two operations.
fn replace_pair<'c>(
    module: &Module<'c>,
    provider: Provider,
    call: Call<'c>,
    operations: [&str; 2],
) {
    let (builder, operand) = (Builder::before(module.context, *call), call.operand(0));
    let results = operations.map(|operation| {
        by_lane(&builder, &[operand], operand.ty(), |builder, lane, _| {
            provider.compute(module, builder, operation, lane)
        })
    });
    call.replace_with(builder.compose(call.ty(), results));
}
