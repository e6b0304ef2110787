//! Tells from its bitcode whether rustc optimised a crate.
//!
//! In the dialect of rustc 1.93 and older, the only sign of a release build is `-Olto`, and a build
//! with one codegen unit or with `lto = "off"` lacks it.

use super::Inputs;
use crate::error::Result;
use crate::llvm::{Context, Function};

/// Looks at the first object, which is a codegen unit of the crate that is being linked.
pub(crate) fn is_optimised(inputs: &Inputs, context: &Context) -> Result<bool> {
    let crate_object = inputs.program.first().filter(|input| !input.is_archive);
    match crate_object.and_then(|input| input.objects.first()) {
        Some(object) => Ok(object.load(context)?.functions().any(shows_optimisation)),
        None => Ok(false),
    }
}

/// rustc writes `noundef` and the marks of variables' lifetimes only for an optimiser to read, and
/// only an optimiser infers `norecurse`. With `-Cno-prepopulate-passes` the first two remain.
fn shows_optimisation(function: Function<'_>) -> bool {
    if function.is_intrinsic() {
        return function.name().starts_with("llvm.lifetime.");
    }
    let parameters =
        (0..function.parameters().len()).map(|index| function.parameter_attributes(index));
    let mut values = parameters.chain([function.result_attributes()]);
    function.attributes().has("norecurse") || values.any(|value| value.has("noundef"))
}
