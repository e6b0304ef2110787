//! What the optimiser runs.
//!
//! rustc has optimised each crate, so what is left to gain comes from inlining across them.
//! The work is split in two. [`whole_program`] makes the decisions that need every function, and
//! does little else. [`functions`] then cleans up after them, and runs on all parts at once.

use std::ffi::CStr;

use crate::llvm::{AddressSpace, Effort, Function, Machine, Module, TypeKind, guard};
use crate::lower;
use crate::options::{Level, Options};
use crate::program::{DebugInfo, Program};
use crate::target::{Arch, Target};

const WHOLE_PROGRAM: &str = "\
    function(lower-expect,nvvm-intr-range),ipsccp,globalopt,deadargelim,globaldce,\
    cgscc(devirt<4>(inline,function(sroa,early-cse,simplifycfg),function-attrs,argpromotion)),\
    deadargelim,globalopt,globaldce,constmerge";

const SIMPLIFY: &str = "\
    sroa,early-cse<memssa>,speculative-execution,jump-threading,correlated-propagation,\
    simplifycfg,instcombine<no-verify-fixpoint>,constraint-elimination,\
    loop-mssa(loop-rotate,licm,simple-loop-unswitch),\
    loop(indvars,loop-deletion,loop-unroll-full),sroa,gvn,memcpyopt,dse,adce";

const FINISH: &str = "\
    loop-unroll<O3>,sroa,infer-alignment,instcombine<no-verify-fixpoint>,loop-mssa(licm),\
    div-rem-pairs,simplifycfg<switch-to-lookup;hoist-common-insts;sink-common-insts>";

/// LLVM's own options, which hold for the whole process.
///
/// Strength reduction takes most of the back end's time on long functions, and gains nothing that
/// ptxas does not. LLVM 20 and 21 lack the switch, and with it 23 would log every pass.
pub(crate) const LLVM_OPTIONS: [&CStr; 2] = [c"-opt-disable=slsr", c"-opt-bisect-verbose=false"];

pub(crate) fn whole_program(program: &mut Program<'_>, target: Target, options: &Options) {
    let _activity = guard::activity("optimising the whole program");
    let module = &program.module;
    let size_attributes: &[_] = match options.level {
        // With `-Cno-prepopulate-passes`, rustc has left even `#[inline(always)]` to us.
        Level::None => return module.run("always-inline,globaldce"),
        Level::Speed => &[],
        Level::Size => &["optsize"],
        Level::LeastSize => &["optsize", "minsize"],
    };
    let defined = module.functions().filter(|function| !function.is_declaration());
    for attributes in defined.map(Function::attributes).filter(|it| !it.has("optnone")) {
        size_attributes.iter().for_each(|name| attributes.add(name));
    }
    let machine = target.machine(module.context.backend, Effort::Full);
    machine.run(module, WHOLE_PROGRAM);
    // Only now have the dead vtables and function pointers gone.
    if lower::make_calls_direct(program) {
        machine.run(module, WHOLE_PROGRAM);
    }
    lower::inline_traps(module);
    module.run("globaldce");
    // The passes name what they create with dots.
    lower::spell_names(program);
}

/// Optimises each function on its own.
pub(crate) fn functions(module: &Module<'_>, machine: &Machine, arch: Arch, level: Level) {
    if level == Level::None {
        return;
    }
    let vectorize =
        if has_packed_floats(module, arch) { "slp-vectorizer,vector-combine," } else { "" };
    machine.run(module, &format!("function({SIMPLIFY},{vectorize}{FINISH})"));
}

/// Locals in registers make the PTX shorter and quicker to write, but a debugger wants them in memory.
/// The back end does this for itself only when it optimises.
pub(crate) fn promote_locals(
    module: &Module<'_>,
    machine: &Machine,
    level: Level,
    debug_info: DebugInfo,
) {
    if level == Level::None && debug_info == DebugInfo::None {
        machine.run(module, "function(sroa)");
    }
}

/// The back end does this for itself only when it optimises.
pub(crate) fn infer_spaces(module: &Module<'_>, machine: &Machine, level: Level) {
    if level == Level::None && module.variables().any(|it| it.space() != AddressSpace::GENERIC) {
        // LLVM 22's inference takes a static that is still generic to fit any space.
        machine.run(module, "generic-to-nvvm,function(infer-address-spaces)");
    }
}

/// The vectoriser is slow, and PTX has packed arithmetic only for 16-bit floats and, from sm_100,
/// for `f32`.
fn has_packed_floats(module: &Module<'_>, arch: Arch) -> bool {
    module.instructions().any(|instruction| match instruction.ty().kind() {
        TypeKind::F16 | TypeKind::BF16 => true,
        TypeKind::F32 => arch >= Arch::sm(100),
        _ => false,
    })
}
