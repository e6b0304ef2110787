//! Rewrites what NVPTX lacks, or gets wrong, into what it has. One file holds each rewrite.

mod aliases;
mod allocator;
mod asm_symbols;
mod assembly_routines;
mod atomics;
mod barriers;
mod build;
mod compile_units;
mod copies;
mod cycles;
mod dispatch;
mod driver_addresses;
mod float_modes;
mod launch_bounds;
mod math;
mod math_library;
mod names;
mod ownership;
mod panics;
mod reflect;
mod relative_tables;
mod runtime;
mod shared_tables;
mod signatures;
mod spaces;
mod stack_accesses;
mod targets;
mod weak;
mod wide_casts;
mod workarounds;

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
        let is_in_assembly = |name: &str| program.assembly.declares(name);
        let module = &program.module;
        aliases::resolve(program)?;
        weak::null_unresolved(program);
        allocator::supply_shims(module);
        assembly_routines::keep_calls(program);
        panics::trap_all(module, self.options.panic);
        spaces::place_statics(program)?;
        launch_bounds::apply(module)?;
        math_library::substitute(module, self.options.into(), &is_in_assembly);
        float_modes::apply(module, self.options.floats);
        self.call_runtime(module, &is_in_assembly)?;
        workarounds::keep_half_overflow(module);
        relative_tables::make_absolute(module);
        signatures::reconcile(program)?;
        driver_addresses::wrap(module);
        // A dead table, such as a relative one, must not keep a live one from moving.
        module.run("globaldce");
        shared_tables::fill_at_run_time(module);
        ownership::protect(module);
        // Assembly gets the symbols' names, so those must be final.
        spell_names(program);
        asm_symbols::substitute(&program.module);
        // The calls that were repaired or imported above must be marked too.
        barriers::mark_convergent(&program.module);
        targets::unify(&program.module, self.arch);
        compile_units::merge(program);
        debug_assert!(program.module.verify().inspect_err(|it| eprintln!("{it}")).is_ok());
        Ok(())
    }

    /// The rewrites that need the whole program, and see most once it is inlined. The optimiser
    /// that follows copies no convergent call into a branch, so what they find stays true.
    pub(crate) fn after_inlining(self, program: &mut Program<'_>) {
        let _activity = guard::activity("looking for copied barriers");
        barriers::merge_copies(program, self.arch);
        program.unaligned_barriers = barriers::find_unaligned(program, self.arch);
    }

    /// The rewrites of what the optimiser understands better as it is, or may have introduced.
    pub(crate) fn after_optimising(self, module: &Module<'_>) -> Result<()> {
        self.call_runtime(module, &|name| !name.ends_with(ROUTINE_SUFFIX))?;
        float_modes::spell_out_approximations(module, self.options.floats);
        shared_tables::fill_at_run_time(module);
        workarounds::move_huge_values(module);
        if copies::move_words(module) {
            self.inline_helpers(module);
        }
        workarounds::hide_made_up_pointers(module);
        Ok(())
    }

    /// The rewrites that any pass of the optimiser could undo.
    pub(crate) fn before_emitting(self, module: &Module<'_>) {
        if stack_accesses::guard(module) {
            self.inline_helpers(module);
        }
        atomics::spell_out_orderings(module, self.arch);
        workarounds::apply(module, self.arch, self.options.level);
        debug_assert!(module.verify().inspect_err(|it| eprintln!("{it}")).is_ok());
    }

    fn inline_helpers(self, module: &Module<'_>) {
        module.run(match self.options.level {
            Level::None => "always-inline",
            _ => "always-inline,function(instcombine<no-verify-fixpoint>,simplifycfg)",
        });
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
