//! Negation, `abs` and `copysign` change only the sign bit in Rust, even of a NaN. LLVM 20 to 23 use
//! PTX's `neg` and `abs` for them, which may give any NaN, and with `--ftz` flush subnormals. The
//! optimiser also turns integer code on the sign bit into those operations.
//!
//! So they become integer operations wherever the bits of the result can be seen. Where it only
//! feeds arithmetic, any NaN is as good as another, and the hardware applies the sign for free.

use rustc_hash::FxHashSet;

use crate::llvm::{Builder, Call, Cast, Instruction, Logic, Module, Opcode, Type, TypeKind, Value};
use crate::rewrite::build::replace_by_lane;

#[derive(Clone, Copy, PartialEq)]
enum SignOperation {
    Negate,
    Abs,
    CopySign,
}

impl SignOperation {
    fn of(instruction: Instruction<'_>) -> Option<Self> {
        if instruction.opcode() == Opcode::FNeg {
            return Some(Self::Negate);
        }
        match instruction.as_call()?.intrinsic()?.split('.').nth(1)? {
            "fabs" => Some(Self::Abs),
            "copysign" => Some(Self::CopySign),
            _ => None,
        }
    }
}

pub(crate) fn use_integers(module: &Module<'_>) {
    let floats = module.instructions().filter(|instruction| instruction.ty().is_float());
    let operations = floats.filter_map(|it| Some((it, SignOperation::of(it)?)));
    let seen: Vec<_> = operations.filter(|&(instruction, _)| bits_are_seen(instruction)).collect();
    for (instruction, operation) in seen {
        let count = if operation == SignOperation::CopySign { 2 } else { 1 };
        let operands: Vec<_> = instruction.operands().take(count).collect();
        replace_by_lane(module, instruction, &operands, |builder, lanes, float| {
            on_bits(module, builder, operation, lanes, float)
        });
    }
    hide_masks(module);
}

fn on_bits<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    operation: SignOperation,
    operands: &[Value<'c>],
    float: Type<'c>,
) -> Value<'c> {
    let width = module.bits_of(float) as u32;
    let (integer, sign) = (Type::integer(module.context, width), 1 << (width - 1));
    let masked = |logic, operand: usize, mask: u64| {
        let bits = builder.cast(Cast::Bits, operands[operand], integer);
        builder.logic(logic, bits, Value::integer(integer, mask))
    };
    let bits = match operation {
        SignOperation::Negate => masked(Logic::Xor, 0, sign),
        SignOperation::Abs => masked(Logic::And, 0, sign - 1),
        SignOperation::CopySign => {
            builder.logic(Logic::Or, masked(Logic::And, 0, sign - 1), masked(Logic::And, 1, sign))
        }
    };
    builder.cast(Cast::Bits, bits, float)
}

/// Whether the result can get anywhere but into arithmetic or a comparison.
fn bits_are_seen(result: Instruction<'_>) -> bool {
    use Opcode::*;

    let (mut pending, mut visited) = (vec![*result], FxHashSet::default());
    while let Some(value) = pending.pop() {
        for user in value.users().into_iter().filter_map(Value::as_instruction) {
            let hands_it_on = match (user.opcode(), SignOperation::of(user)) {
                (_, Some(SignOperation::CopySign)) if user.operand(1) == value => return true,
                (Phi | Select | Freeze | ExtractLane | InsertLane | Shuffle, _) | (_, Some(_)) => {
                    true
                }
                (FAdd | FSub | FMul | FDiv | FCmp | FloatExtend | FloatTruncate, _) => false,
                (FloatToSigned | FloatToUnsigned, _) => false,
                _ if is_arithmetic_intrinsic(user) => false,
                _ => return true,
            };
            if hands_it_on && visited.insert(user) {
                pending.push(*user);
            }
        }
    }
    false
}

/// Of the intrinsics that take a float, only those that store or exchange it keep its bits.
fn is_arithmetic_intrinsic(instruction: Instruction<'_>) -> bool {
    let name = instruction.as_call().and_then(Call::intrinsic);
    let keeps_bits =
        |name: &str| ["masked.", "shfl.", ".st", "d2i."].iter().any(|it| name.contains(it));
    name.is_some_and(|name| !keeps_bits(&name))
}

/// The back end would turn a mask that gives the bits of a float into `neg` or `abs` again.
fn hide_masks(module: &Module<'_>) {
    let is_seen_float = |user: Value| {
        let cast = user.as_instruction().filter(|it| it.opcode() == Opcode::BitCast);
        cast.is_some_and(|cast| cast.ty().is_float() && bits_are_seen(cast))
    };
    for logic in module.instructions() {
        let sign: u64 = match (logic.opcode(), logic.ty().kind()) {
            (Opcode::And | Opcode::Or | Opcode::Xor, TypeKind::Integer(width @ (16 | 32 | 64))) => {
                1 << (width - 1)
            }
            _ => continue,
        };
        let is_sign_mask =
            logic.operand(1).as_integer().is_some_and(|it| it == sign || it == sign - 1);
        if is_sign_mask && logic.users().into_iter().any(is_seen_float) {
            logic.set_operand(1, Builder::before(module.context, logic).opaque(logic.operand(1)));
        }
    }
}
