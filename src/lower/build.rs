//! The pieces of IR that several rewrites build.

use crate::llvm::{Builder, Function, Instruction, Linkage, Module, Type, TypeKind, Value};

/// Defines a private function that returns what `body` makes of its parameters.
pub(super) fn define<'c>(
    module: &Module<'c>,
    signature: Type<'c>,
    body: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Function<'c> {
    let function = module.add_function("helper", signature);
    function.set_linkage(Linkage::Local);
    let builder = Builder::append(module.context, function);
    let result = body(&builder, &function.parameters());
    builder.ret(result);
    function
}

/// Calls the function or intrinsic `name`, and declares it if need be.
pub(super) fn call<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    name: &str,
    result: Type<'c>,
    arguments: &[Value<'c>],
) -> Value<'c> {
    let signature = result.function(arguments.iter().map(|argument| argument.ty()));
    builder.call(module.declare(name, signature), arguments).value()
}

/// Replaces an instruction with what `scalar` makes of `operands`, for each lane if it has lanes.
pub(super) fn replace_by_lane<'c>(
    module: &Module<'c>,
    instruction: Instruction<'c>,
    operands: &[Value<'c>],
    scalar: impl Fn(&Builder<'c>, &[Value<'c>], Type<'c>) -> Value<'c>,
) {
    let builder = Builder::before(module.context, instruction);
    instruction.replace_with(by_lane(&builder, operands, instruction.ty(), scalar));
}

pub(super) fn by_lane<'c>(
    builder: &Builder<'c>,
    operands: &[Value<'c>],
    result: Type<'c>,
    scalar: impl Fn(&Builder<'c>, &[Value<'c>], Type<'c>) -> Value<'c>,
) -> Value<'c> {
    let TypeKind::Vector(lanes) = result.kind() else {
        return scalar(builder, operands, result);
    };
    let lane = |index| {
        let operands: Vec<_> =
            operands.iter().map(|&operand| builder.lane(operand, index)).collect();
        scalar(builder, &operands, result.scalar())
    };
    builder.compose(result, (0..lanes).map(lane))
}
