//! Rewrites what NVPTX lacks, or gets wrong, into what it has. One file holds each rewrite.

mod aliases;
mod allocator;
mod asm_symbols;
mod atomics;
mod build;
mod compile_units;
mod convergence;
mod copies;
mod cycles;
mod dispatch;
mod float_modes;
mod launch_bounds;
mod math;
mod math_library;
mod names;
mod panics;
mod reflect;
mod relative_tables;
mod runtime;
mod signatures;
mod spaces;
mod targets;
mod weak;
mod wide_casts;

pub(crate) use cycles::break_cycles;
pub(crate) use dispatch::make_calls_direct;
pub(crate) use names::{spell, spell_names};
pub(crate) use panics::inline_traps;

use crate::error::Result;
use crate::input::Inputs;
use crate::llvm::{Module, guard};
use crate::options::{Level, Options};
use crate::program::Program;
use crate::symbol::ROUTINE_SUFFIX;
use crate::target::Arch;

#[derive(Clone, Copy)]
pub(crate) struct Lowering<'a> {
    pub(crate) options: &'a Options,
    pub(crate) inputs: &'static Inputs,
    pub(crate) arch: Arch,
}

impl Lowering<'_> {
    /// The rewrites that the optimiser must see the result of.
    pub(crate) fn before_optimising(self, program: &mut Program<'_>) -> Result<()> {
        let _activity = guard::activity("lowering");
        aliases::resolve(program)?;
        weak::null_unresolved(program);
        allocator::supply_shims(&program.module);
        panics::trap_all(&program.module, self.options.panic);
        spaces::place_statics(program)?;
        launch_bounds::apply(&program.module)?;
        math_library::substitute(&program.module, self.options.into());
        float_modes::apply(&program.module, self.options.floats);
        self.call_runtime(&program.module, &|name| program.assembly.declares(name))?;
        relative_tables::make_absolute(&program.module);
        signatures::reconcile(program)?;
        spell_names(program);
        asm_symbols::substitute(&program.module);
        convergence::mark(&program.module);
        targets::unify(&program.module, self.arch);
        program.module.run("globaldce");
        compile_units::merge(program);
        debug_assert!(program.module.verify().inspect_err(|it| eprintln!("{it}")).is_ok());
        Ok(())
    }

    /// The rewrites of what the optimiser understands better as it is, or may have introduced.
    pub(crate) fn after_optimising(self, module: &Module<'_>) -> Result<()> {
        self.call_runtime(module, &|name| !name.ends_with(ROUTINE_SUFFIX))?;
        let made_helpers = copies::move_words(module) | atomics::guard_stack(module);
        if made_helpers {
            module.run(match self.options.level {
                Level::None => "always-inline",
                _ => "always-inline,function(instcombine<no-verify-fixpoint>,simplifycfg)",
            });
        }
        atomics::spell_out_orderings(module, self.arch);
        debug_assert!(module.verify().inspect_err(|it| eprintln!("{it}")).is_ok());
        Ok(())
    }

    /// Repeats, since the routines that are imported may need lowering in their turn.
    fn call_runtime(self, module: &Module<'_>, is_elsewhere: &dyn Fn(&str) -> bool) -> Result<()> {
        loop {
            reflect::resolve(module, self.arch, self.options.floats);
            math::call_routines(module, self.options.into());
            wide_casts::call_routines(module);
            if !runtime::import(module, self, is_elsewhere)? {
                return Ok(());
            }
        }
    }
}
