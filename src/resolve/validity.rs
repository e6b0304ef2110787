//! Makes sure that the merged module is valid IR, and says why if it is not.
//!
//! rustc does not check what it hands over. An intrinsic has whatever signature the user declared
//! for it, and Rust cannot spell the address spaces that some of them want.

use crate::error::{Error, InputFault, Result, Uses};
use crate::llvm::{Builder, Call, Cast, Function, Module, Type, TypeKind, Value};
use crate::model::uses_at;
use crate::names::demangle_within;

/// `inputs` names the files that the module came from.
pub(super) fn ensure(module: &Module<'_>, inputs: &str) -> Result<()> {
    if module.verify().is_ok() {
        return Ok(());
    }
    let intrinsics: Vec<_> = module.functions().filter(|it| it.is_intrinsic()).collect();
    Error::all(intrinsics.into_iter().filter_map(|intrinsic| fit_calls(module, intrinsic).err()))?;
    module.verify().map_err(|cause| explain(module, &cause.to_string(), inputs))
}

/// Casts the pointers of each call into the spaces that the intrinsic wants. That is what the user
/// means: the call is undefined unless they point there.
fn fit_calls<'c>(module: &Module<'c>, declared: Function<'c>) -> Result<()> {
    let Some(required) = declared.required_signature(module.context) else { return Ok(()) };
    let (name, calls) = (declared.name(), declared.calls());
    if let Some(&misfit) = calls.iter().find(|call| !fits(call.signature(), required)) {
        return Err(Error::Signature {
            callee: name,
            defined: required.as_signature(),
            called: misfit.signature().as_signature(),
            users: uses(&[misfit]),
        });
    }
    if declared.value_type() == required && calls.iter().all(|it| it.signature() == required) {
        return Ok(());
    }

    declared.set_name("");
    let intrinsic = module.add_function(&name, required);
    for call in calls {
        let builder = Builder::before(module.context, *call);
        let convert = |value: Value<'c>, ty| {
            if value.ty() == ty { value } else { builder.cast(Cast::Pointer, value, ty) }
        };
        let pairs = call.arguments().into_iter().zip(required.parameters());
        let arguments: Vec<_> = pairs.map(|(argument, ty)| convert(argument, ty)).collect();
        call.replace_with(convert(builder.call(intrinsic, &arguments).value(), call.ty()));
    }
    declared.replace_with(intrinsic.value());
    Ok(())
}

/// Whether two signatures differ at most in the address spaces of their pointers.
fn fits<'c>(given: Type<'c>, required: Type<'c>) -> bool {
    let is_pointer = |ty: Type| matches!(ty.kind(), TypeKind::Pointer(_));
    let types = |signature: Type<'c>| [vec![signature.result()], signature.parameters()].concat();
    let (given, required) = (types(given), types(required));
    given.len() == required.len()
        && given.into_iter().zip(required).all(|(a, b)| a == b || is_pointer(a) && is_pointer(b))
}

fn explain(module: &Module<'_>, complaint: &str, inputs: &str) -> Error {
    // rustc 1.95 aligns the pointer into the list of arguments with a mask of the wrong width.
    let starts = module.intrinsic_calls("llvm.va_start");
    if !starts.is_empty() && complaint.contains("llvm.ptrmask") {
        return Error::Unsupported {
            what: "a C-variadic function is defined, for which this rustc writes invalid IR".into(),
            users: uses(&starts),
            help: "pass the arguments as a slice",
        };
    }
    // The verifier follows each complaint with the value that it is about.
    let mut blamed =
        complaint.lines().filter(|it| it.starts_with("ptr @") || it.starts_with("declare "));
    let intrinsic = blamed.find_map(|line| {
        let name = line.split(['@', '(']).nth(1)?;
        module.global(name)?.as_function().filter(|it| it.is_intrinsic())
    });
    if let Some(intrinsic) = intrinsic {
        let (name, signature) = (intrinsic.name(), intrinsic.value_type().as_signature());
        return Error::Unsupported {
            what: format!("`{name}` is called with the wrong signature\n  called as {signature}"),
            users: uses(&intrinsic.calls()),
            help: "make the `extern` declaration match the intrinsic, and the types in its name",
        };
    }
    Error::Input { input: inputs.into(), fault: InputFault::Rejected(demangle_within(complaint)) }
}

fn uses(calls: &[Call<'_>]) -> Uses {
    uses_at(calls.iter().map(|call| **call))
}
