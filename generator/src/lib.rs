//! Writes random kernels, checks what the linker makes of them, and shrinks a failure.
//! docs/generated-programs.md describes it.

mod build;
mod campaign;
mod case;
mod grammar;
mod program;
mod random;
mod shrink;
mod tree;
mod types;
mod values;

pub use campaign::{Campaign, Tally};
pub use case::{Case, Failure, FailureKind};
