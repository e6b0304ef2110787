//! The types of generated values. Each prints as Rust spells it.

use std::fmt;

use crate::tree::listed;

pub(crate) const BOOL: Type = Type::Bool;
pub(crate) const U8: Type = Type::Int(Int::unsigned(8));
pub(crate) const U32: Type = Type::Int(Int::unsigned(32));
pub(crate) const U64: Type = Type::Int(Int::unsigned(64));

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Int {
    pub bits: usize,
    pub signed: bool,
}

impl Int {
    pub(crate) const fn unsigned(bits: usize) -> Self {
        Self { bits, signed: false }
    }

    pub(crate) const fn signed(bits: usize) -> Self {
        Self { bits, signed: true }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bits / 8
    }

    pub(crate) fn atomic(self) -> String {
        format!("Atomic{}", self.to_string().to_uppercase())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Float {
    F16,
    F32,
    F64,
}

impl Float {
    pub(crate) const ALL: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    /// The type of `to_bits`.
    pub(crate) fn as_bits(self) -> Int {
        Int::unsigned(match self {
            Self::F16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repr {
    Rust,
    C,
    Packed,
    Aligned(usize),
}

/// A tuple struct, so that its fields are named as a tuple's are.
#[derive(Clone, PartialEq)]
pub(crate) struct Struct {
    pub name: String,
    pub repr: Repr,
    pub fields: Vec<Type>,
}

/// An enum whose variants `V0`, `V1` and so on have consecutive values.
#[derive(Clone, PartialEq)]
pub(crate) struct Enum {
    pub name: String,
    pub repr: Int,
    pub first: i64,
    pub variants: usize,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    Bool,
    Int(Int),
    Float(Float),
    Vector(Box<Type>, usize),
    Array(Box<Type>, usize),
    Tuple(Vec<Type>),
    Struct(Struct),
    Enum(Enum),
    Option(Box<Type>),
}

impl Type {
    pub(crate) fn vector(lane: &Self, lanes: usize) -> Self {
        Self::Vector(Box::new(lane.clone()), lanes)
    }

    pub(crate) fn array(element: &Self, length: usize) -> Self {
        Self::Array(Box::new(element.clone()), length)
    }

    /// The width of a number.
    pub(crate) fn bits(&self) -> usize {
        match self {
            Self::Int(int) => int.bits,
            Self::Float(float) => float.as_bits().bits,
            _ => panic!("`{self}` is not a number"),
        }
    }

    /// The fields of a tuple or struct. Other types have none.
    pub(crate) fn fields(&self) -> &[Self] {
        match self {
            Self::Tuple(fields) | Self::Struct(Struct { fields, .. }) => fields,
            _ => &[],
        }
    }

    /// The host's `extern "C"` takes no vector, and the GPU's no alignment over 16 bytes.
    pub(crate) fn suits_c_abi(&self) -> bool {
        !matches!(self, Self::Vector(..) | Self::Struct(Struct { repr: Repr::Aligned(17..), .. }))
    }

    /// Whether `as` converts this type to the other.
    pub(crate) fn casts_to(&self, other: &Self) -> bool {
        matches!(
            (self, other),
            (Self::Int(_) | Self::Float(_), Self::Int(_) | Self::Float(_))
                | (Self::Bool | Self::Enum(_), Self::Int(_))
        )
    }

    /// The source of an array, tuple or struct with these parts.
    pub(crate) fn construct(&self, parts: impl IntoIterator<Item = impl ToString>) -> String {
        let parts = listed(parts);
        match self {
            Self::Array(..) => format!("[{parts}]"),
            Self::Vector(..) => format!("Simd::from_array([{parts}])"),
            Self::Tuple(_) => format!("({parts},)"),
            _ => format!("{self}({parts})"),
        }
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, self.bits)
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "f{}", self.as_bits().bits)
    }
}

impl fmt::Display for Repr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rust => f.write_str("Rust"),
            Self::C => f.write_str("C"),
            Self::Packed => f.write_str("C, packed"),
            Self::Aligned(bytes) => write!(f, "C, align({bytes})"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(int) => int.fmt(f),
            Self::Float(float) => float.fmt(f),
            Self::Vector(lane, lanes) => write!(f, "Simd<{lane}, {lanes}>"),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Tuple(fields) => write!(f, "({},)", listed(fields)),
            Self::Struct(Struct { name, .. }) | Self::Enum(Enum { name, .. }) => f.write_str(name),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
        }
    }
}
