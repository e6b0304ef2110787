//! Answers the questions that libdevice asks through `__nvvm_reflect`.
//!
//! LLVM's own pass answers 0 to those it has no answer for, which makes `__nv_sqrtf` approximate.

use rustc_hash::FxHashSet;

use crate::llvm::{Function, Module, Value};
use crate::settings::Settings;

pub(crate) fn resolve(module: &Module<'_>, settings: &Settings) {
    let reflectors =
        ["__nvvm_reflect", "llvm.nvvm.reflect"].map(|name| module.global(name)?.as_function());
    let mut askers = FxHashSet::default();
    for call in reflectors.into_iter().flatten().flat_map(Function::calls) {
        let Some(question) = call.arguments().first().copied().and_then(text_at) else { continue };
        let answer = match question.trim_end_matches('\0') {
            "__CUDA_ARCH" => settings.target.arch.number * 10,
            "__CUDA_FTZ" => settings.floats.flush_to_zero.into(),
            "__CUDA_PREC_SQRT" | "__CUDA_PREC_DIV" => 1,
            _ => 0,
        };
        askers.insert(call.function());
        call.replace_with(Value::integer(call.ty(), answer.into()));
    }
    // The branches not taken may hold instructions that the architecture lacks.
    for function in module.functions().filter(|function| askers.contains(function)) {
        function.run("sroa,sccp,simplifycfg");
    }
}

fn text_at(pointer: Value<'_>) -> Option<String> {
    pointer.root_pointer().as_variable()?.initializer()?.as_text()
}
