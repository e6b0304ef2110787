//! Gives math, atomics, statics and barriers the meaning that they have in Rust.

pub(crate) mod atomics;
pub(crate) mod barriers;
pub(crate) mod math;
pub(crate) mod math_library;
pub(crate) mod math_provider;
pub(crate) mod ownership;
pub(crate) mod stack_accesses;
pub(crate) mod wide_casts;
