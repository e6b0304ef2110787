//! `--fmad`, `--ftz`, and the division and square root of `--fast-math`.
//!
//! Each is a mark on a function or an instruction, so that the software routines go without.

use crate::analysis::Reaching;
use crate::llvm::{Call, FloatFlag, Function, Instruction, Module, Opcode, TypeKind};
use crate::names::{crate_of, rust_path};
use crate::rewrite::build::{call, replace_by_lane};
use crate::settings::{Floats, Settings};

/// No helper of the `libm` crate lies deeper. The bound ends the inlining of a recursive one.
const DEEPEST_HELPER: usize = 16;

pub(crate) fn apply_to_program(module: &Module<'_>, settings: &Settings) {
    apply(module, settings.floats);
}

pub(crate) fn apply(module: &Module<'_>, floats: Floats) {
    if !floats.contract && !floats.flush_to_zero {
        return;
    }
    isolate_routines(module);
    let functions: Vec<_> =
        module.functions().filter(|&it| !it.is_declaration() && !needs_ieee(it)).collect();
    for instruction in functions.iter().flat_map(|function| function.instructions()) {
        let can_fuse = matches!(instruction.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul);
        if floats.contract && can_fuse {
            instruction.allow(FloatFlag::Contract);
        } else if floats.approximate && approximation(instruction).is_some() {
            instruction.allow(FloatFlag::Approximate);
        }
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
pub(crate) fn needs_ieee(function: Function<'_>) -> bool {
    rust_path(&function.name()).is_some_and(|path| crate_of(&path) == Some("libm"))
}

/// A routine shares helpers such as `Mul::mul` with the user's code, so it gets its own copies of
/// those by inlining. It must not be inlined into the user's code in its turn.
fn isolate_routines(module: &Module<'_>) {
    for _ in 0..DEEPEST_HELPER {
        let routines: Vec<_> = module.functions().filter(|&it| needs_ieee(it)).collect();
        if routines.is_empty() {
            return;
        }
        let uses_floats = |it: &Instruction| it.operands().any(|operand| operand.ty().is_float());
        let floating = Reaching::of(module, module.instructions().filter(uses_floats).collect());
        let is_helper = |callee: Function| {
            let returns = !callee.attributes().has("noreturn");
            floating.functions.contains(&callee) && returns && !needs_ieee(callee)
        };

        let mut helper_calls: Vec<Call> = Vec::new();
        for routine in routines {
            routine.attributes().remove("alwaysinline");
            let calls = routine.instructions().filter_map(|instruction| instruction.as_call());
            helper_calls
                .extend(calls.filter(|it| it.callee().as_function().is_some_and(is_helper)));
        }
        if helper_calls.is_empty() {
            return;
        }
        helper_calls.iter().for_each(|call| call.attributes().add("alwaysinline"));
        module.run("always-inline");
    }
}

/// The intrinsic that approximates an `f32` division or square root, and its number of operands.
fn approximation(instruction: Instruction<'_>) -> Option<(&'static str, usize)> {
    if instruction.ty().scalar().kind() != TypeKind::F32 {
        return None;
    }
    let intrinsic = || instruction.as_call()?.intrinsic();
    if instruction.opcode() == Opcode::FDiv {
        Some(("llvm.nvvm.div.approx.ftz.f", 2))
    } else {
        intrinsic()?.starts_with("llvm.sqrt.").then_some(("llvm.nvvm.sqrt.approx.ftz.f", 1))
    }
}

/// LLVM 20's back end ignores the mark that allows an approximation. This runs after the optimiser,
/// which knows nothing of the intrinsics.
pub(crate) fn spell_out_approximations(module: &Module<'_>, settings: &Settings) {
    if !settings.floats.approximate || module.context.backend.major_version() > 20 {
        return;
    }
    for instruction in module.instructions().filter(|it| it.allows(FloatFlag::Approximate)) {
        if let Some((intrinsic, count)) = approximation(instruction) {
            let operands: Vec<_> = instruction.operands().take(count).collect();
            replace_by_lane(module, instruction, &operands, |builder, lanes, float| {
                call(module, builder, intrinsic, float, lanes)
            });
        }
    }
}
