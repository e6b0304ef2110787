//! Literals, inputs and arguments, which favour the edges of each type.
//!
//! No float here is a signalling NaN, because `min` and `max` may treat one in either of two ways.

use crate::random::Random;
use crate::types::{Float, Int, Repr, Type};

/// The buffer starts with five areas of this many words: two of integers, and one for each float.
pub(crate) const AREA_WORDS: usize = 64;
pub(crate) const INPUT_WORDS: usize = 5 * AREA_WORDS;

/// The first word of the inputs that suit this number.
pub(crate) fn input_area(number: &Type) -> usize {
    match number {
        Type::Float(float) => (2 + *float as usize) * AREA_WORDS,
        _ => 0,
    }
}

pub(crate) fn inputs(random: &mut Random) -> Vec<u64> {
    let mut bytes = Vec::new();
    while bytes.len() < 2 * AREA_WORDS * 8 {
        // A word is one integer, or several narrow ones.
        let int = Int::unsigned(random.pick(&[8, 16, 32, 64, 64, 64]));
        bytes.extend(c_bytes(random, &Type::array(&Type::Int(int), 64 / int.bits)));
    }
    for float in Float::ALL {
        let length = AREA_WORDS * 64 / float.as_bits().bits;
        bytes.extend(c_bytes(random, &Type::array(&Type::Float(float), length)));
    }
    words(&bytes)
}

pub(crate) fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
}

fn int_bits(random: &mut Random, int: Int) -> u128 {
    let power = 1_u128 << random.below(int.bits);
    let boundary = 1_u128 << (random.pick(&[7, 8, 15, 16, 31, 32, 63, 64, 127]) % int.bits);
    let sign = 1_u128 << (int.bits - 1);
    let small = random.below(70) as u128;
    let any = random.bits();
    let bits = random.weighted(&[
        (1, 0),
        (1, u128::MAX),
        (1, sign),
        (1, sign - 1),
        (1, power),
        (1, power - 1),
        (1, boundary),
        (1, boundary + small % 8),
        (3, small),
        (1, small.wrapping_neg()),
        (6, any),
    ]);
    bits & u128::MAX >> (128 - int.bits)
}

fn float_bits(random: &mut Random, float: Float) -> u128 {
    let (exponent_bits, fraction_bits) = match float {
        Float::F16 => (5, 10),
        Float::F32 => (8, 23),
        Float::F64 => (11, 52),
    };
    let infinite = (1_u128 << exponent_bits) - 1;
    let bias = infinite / 2;
    let near_one = bias - 3 + random.below(12) as u128;
    let integer_limit = bias + random.pick(&[7, 8, 15, 16, 23, 31, 32, 52, 63, 64, 127]);
    let any = random.bits() % infinite;
    let exponent = random.weighted(&[
        (2, 0),
        (1, infinite),
        (1, infinite - 1),
        (2, integer_limit.min(infinite - 1)),
        (2, any),
        (10, near_one),
    ]);
    let full = (1_u128 << fraction_bits) - 1;
    let any = random.bits() & full;
    let short = any >> (fraction_bits - 3) << (fraction_bits - 3);
    let mut fraction = random.weighted(&[(3, 0), (1, 1), (1, full), (2, short), (4, any)]);
    if exponent == infinite && fraction != 0 {
        fraction |= 1 << (fraction_bits - 1);
    }
    let sign = u128::from(random.one_in(3));
    (sign << exponent_bits | exponent) << fraction_bits | fraction
}

/// A constant expression.
pub(crate) fn literal(random: &mut Random, ty: &Type) -> String {
    match ty {
        Type::Bool => random.one_in(2).to_string(),
        Type::Int(int) if int.signed => {
            let spare = 128 - int.bits;
            format!("{}{int}", (int_bits(random, *int) << spare) as i128 >> spare)
        }
        Type::Int(int) => format!("{}{int}", int_bits(random, *int)),
        Type::Float(float) => format!("{float}::from_bits({:#x})", float_bits(random, *float)),
        Type::Vector(part, length) | Type::Array(part, length) => {
            ty.construct((0..*length).map(|_| literal(random, part)))
        }
        Type::Tuple(_) | Type::Struct(_) => {
            ty.construct(ty.fields().iter().map(|field| literal(random, field)))
        }
        Type::Enum(definition) => format!("{ty}::V{}", random.below(definition.variants)),
        Type::Option(inner) if random.one_in(3) => format!("None::<{inner}>"),
        Type::Option(inner) => format!("Some({})", literal(random, inner)),
    }
}

/// The bytes of a number, or of an array or `repr(C)` struct of them.
pub(crate) fn c_bytes(random: &mut Random, ty: &Type) -> Vec<u8> {
    let mut bytes = Vec::new();
    match ty {
        Type::Int(int) => bytes.extend(&int_bits(random, *int).to_le_bytes()[..int.bytes()]),
        Type::Float(float) => {
            bytes.extend(&float_bits(random, *float).to_le_bytes()[..float.as_bits().bytes()]);
        }
        Type::Array(element, length) => {
            for _ in 0..*length {
                bytes.extend(c_bytes(random, element));
            }
        }
        Type::Struct(definition) => {
            for field in &definition.fields {
                if definition.repr != Repr::Packed {
                    bytes.resize(bytes.len().next_multiple_of(c_alignment(field)), 0);
                }
                bytes.extend(c_bytes(random, field));
            }
            bytes.resize(bytes.len().next_multiple_of(c_alignment(ty)), 0);
        }
        _ => panic!("`{ty}` has no C layout"),
    }
    bytes
}

fn c_alignment(ty: &Type) -> usize {
    match ty {
        Type::Array(element, _) => c_alignment(element),
        Type::Struct(definition) => {
            let natural = definition.fields.iter().map(c_alignment).max().unwrap_or(1);
            match definition.repr {
                Repr::Packed => 1,
                Repr::Aligned(bytes) => natural.max(bytes),
                Repr::Rust | Repr::C => natural,
            }
        }
        _ => ty.bits() / 8,
    }
}
