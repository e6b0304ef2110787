//! The rows of the two tables of passes, in `whole` and in `unit`, and how a table is run.

use std::time::Instant;

use crate::error::Result;
use crate::llvm::{Instruction, Module, Opcode};
use crate::model::Program;
use crate::settings::Settings;

pub(crate) struct Pass {
    name: &'static str,
    applies: fn(&Program<'_>) -> bool,
    step: Step,
}

/// What a pass does, by what it needs to know.
pub(crate) enum Step {
    /// LLVM's own passes, written as for `opt -passes`.
    Llvm(&'static str),
    /// A rewrite of each instruction that has one of the opcodes.
    Each(&'static [Opcode], for<'c> fn(&Module<'c>, Instruction<'c>)),
    Code(fn(&Module<'_>)),
    WithSettings(fn(&Module<'_>, &Settings)),
    WithSymbols(fn(&mut Program<'_>)),
    Fallible(fn(&mut Program<'_>) -> Result<()>),
}

pub(crate) const fn pass(name: &'static str, step: Step) -> Pass {
    Pass { name, applies: |_| true, step }
}

impl Pass {
    pub(crate) const fn only_if(self, applies: fn(&Program<'_>) -> bool) -> Self {
        Self { applies, ..self }
    }
}

pub(crate) fn optimising(program: &Program<'_>) -> bool {
    program.settings.optimises()
}

pub(crate) fn unoptimised(program: &Program<'_>) -> bool {
    !program.settings.optimises()
}

pub(crate) fn run(table: &[Pass], program: &mut Program<'_>) -> Result<()> {
    for Pass { name, applies, step } in table {
        if !applies(program) {
            continue;
        }
        let (start, module) = (Instant::now(), &*program.module);
        match *step {
            Step::Llvm(pipeline) => program.optimiser.run(module, pipeline),
            Step::Each(opcodes, rewrite) => {
                for instruction in module.instructions().filter(|it| opcodes.contains(&it.opcode()))
                {
                    rewrite(module, instruction);
                }
            }
            Step::Code(rewrite) => rewrite(module),
            Step::WithSettings(rewrite) => rewrite(module, &program.settings),
            Step::WithSymbols(rewrite) => rewrite(program),
            Step::Fallible(rewrite) => rewrite(program)?,
        }
        log::trace!("{:>9.1?} pass: {name}", start.elapsed());
    }
    debug_assert!(program.module.verify().inspect_err(|it| eprintln!("{it}")).is_ok());
    Ok(())
}
