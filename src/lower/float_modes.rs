//! `--fmad` and `--ftz`.

use crate::llvm::{Function, Instruction, Module, Opcode};
use crate::options::Floats;
use crate::symbol::{crate_of, rust_path};

pub(super) fn apply(module: &Module<'_>, floats: Floats) {
    if !floats.contract && !floats.flush_to_zero {
        return;
    }
    let functions: Vec<_> =
        module.functions().filter(|&it| !it.is_declaration() && !needs_ieee(it)).collect();
    if floats.contract {
        let instructions = functions.iter().flat_map(|function| function.instructions());
        let fusable = instructions
            .filter(|it| matches!(it.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul));
        fusable.for_each(Instruction::allow_contraction);
    }
    if floats.flush_to_zero {
        // LLVM 23 respells the attribute, and only its parser can make both forms.
        let attribute = match module.context.backend.major_version() {
            ..=22 => r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
            _ => "denormal_fpenv(float: preservesign)",
        };
        let ir = format!("declare void @model() {attribute}");
        let holder = module.context.parse(ir.as_bytes(), "--ftz").expect("it is our own IR");
        for model in holder.functions() {
            functions
                .iter()
                .for_each(|function| function.attributes().copy_from(model.attributes()));
        }
    }
}

/// These routines recover rounding errors and rescale subnormals, and would go wildly wrong.
fn needs_ieee(function: Function<'_>) -> bool {
    rust_path(&function.name()).is_some_and(|path| crate_of(&path) == Some("libm"))
}
