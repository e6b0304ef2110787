//! Rewrites what NVPTX lacks, or gets wrong, into what it has. One file holds each rewrite.

mod aliases;
mod allocator;
mod asm_symbols;
mod atomics;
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
mod wide_casts;

pub(crate) use cycles::break_cycles;
pub(crate) use dispatch::make_calls_direct;
pub(crate) use names::{spell, spell_names};
pub(crate) use panics::inline_traps;

use crate::error::Result;
use crate::input::Inputs;
use crate::llvm::{Builder, Function, Instruction, Linkage, Module, Type, TypeKind, Value, guard};
use crate::options::{Level, Options};
use crate::program::{DebugInfo, Program};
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
        null_weak_symbols(program);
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
        unify_targets(&program.module, self.arch);
        program.module.run("globaldce");
        merge_compile_units(program);
        debug_assert!(program.module.verify().inspect_err(|it| eprintln!("{it}")).is_ok());
        Ok(())
    }

    /// The rewrites of what the optimiser understands better as it is, or may have introduced.
    pub(crate) fn after_optimising(self, module: &Module<'_>) -> Result<()> {
        self.call_runtime(module, &|name| !name.ends_with(crate::symbol::ROUTINE_SUFFIX))?;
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

/// ptxas has no weak references, and to a program an unresolved one is null.
fn null_weak_symbols(program: &Program<'_>) {
    let weak =
        |global: &crate::llvm::Global| global.is_declaration() && global.linkage() == Linkage::Weak;
    for global in program.module.globals().filter(weak) {
        if program.assembly.declares(&global.name()) {
            global.set_linkage(Linkage::Strong);
        } else {
            global.replace_uses_with(Value::zero(global.ty()));
        }
    }
}

/// ptxas 12 crashes on DWARF that has several compile units. A root's has full debug info.
fn merge_compile_units(program: &Program<'_>) {
    let mut roots =
        program.roots.keys().filter_map(|name| program.module.global(name)?.as_function());
    if let Some(home) =
        roots.find(|root| root.has_debug_info()).filter(|_| program.debug_info == DebugInfo::Full)
    {
        program.module.merge_compile_units(home);
    }
}

/// The whole module has one target, whatever `core` and the other inputs were built for.
fn unify_targets(module: &Module<'_>, arch: Arch) {
    // LLVM 20 and 21 write jump tables even for a PTX version that lacks them.
    let avoid_tables = arch < Arch::sm(70) && module.context.backend.major_version() <= 21;
    for attributes in module.functions().map(Function::attributes) {
        attributes.remove_text("target-cpu");
        attributes.remove_text("target-features");
        if avoid_tables {
            attributes.set_text("no-jump-tables", "true");
        }
    }
}

/// Defines a private function that returns what `body` makes of its parameters.
fn define<'c>(
    module: &Module<'c>,
    signature: Type<'c>,
    body: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Function<'c> {
    let function = module.add_function("helper", signature);
    function.set_linkage(Linkage::Local);
    let builder = Builder::append(module.context, function);
    let result = body(&builder, &function.parameters());
    builder.ret(result);
    function
}

/// Calls the function or intrinsic `name`, and declares it if need be.
fn call<'c>(
    module: &Module<'c>,
    builder: &Builder<'c>,
    name: &str,
    result: Type<'c>,
    arguments: &[Value<'c>],
) -> Value<'c> {
    let signature = result.function(arguments.iter().map(|argument| argument.ty()));
    builder.call(module.declare(name, signature), arguments).value()
}

/// Replaces an instruction with what `scalar` makes of `operands`, for each lane if it has lanes.
fn replace_by_lane<'c>(
    module: &Module<'c>,
    instruction: Instruction<'c>,
    operands: &[Value<'c>],
    scalar: impl Fn(&Builder<'c>, &[Value<'c>], Type<'c>) -> Value<'c>,
) {
    let builder = Builder::before(module.context, instruction);
    instruction.replace_with(by_lane(&builder, operands, instruction.ty(), scalar));
}

fn by_lane<'c>(
    builder: &Builder<'c>,
    operands: &[Value<'c>],
    result: Type<'c>,
    scalar: impl Fn(&Builder<'c>, &[Value<'c>], Type<'c>) -> Value<'c>,
) -> Value<'c> {
    let TypeKind::Vector(lanes) = result.kind() else {
        return scalar(builder, operands, result);
    };
    let lane = |index| {
        let operands: Vec<_> =
            operands.iter().map(|&operand| builder.lane(operand, index)).collect();
        scalar(builder, &operands, result.scalar())
    };
    builder.compose(result, (0..lanes).map(lane))
}
