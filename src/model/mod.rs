//! What the phases share: the program, its symbol table, and who refers to whom.

mod program;
mod references;
mod symbols;
mod uses;

pub(crate) use program::Program;
pub(crate) use references::{Graph, Reference, references};
pub(crate) use symbols::{History, Root, Supplier, Symbol, Symbols};
pub(crate) use uses::{uses_at, uses_of};
