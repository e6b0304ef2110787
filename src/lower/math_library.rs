//! Chooses the routine for each math operation, and sends the program's own calls there too.

use super::build::define;
use super::float_modes::needs_ieee;
use super::math::Math;
use crate::llvm::{Function, Linkage, Module, Type, TypeKind};
use crate::options::{self, Options};
use crate::symbol::{ROUTINE_SUFFIX, rust_path};

/// IEEE 754 fixes these to the last bit, and the hardware does them. Each has an intrinsic.
const EXACT: [&str; 10] =
    ["sqrt", "fma", "floor", "ceil", "trunc", "round", "roundeven", "rint", "fabs", "copysign"];

/// What the hardware approximates for `f32`, in `routines.ll`.
const APPROXIMATED: [&str; 10] =
    ["sin", "cos", "tan", "exp", "exp2", "exp10", "log", "log2", "log10", "pow"];

/// The rest of what libdevice computes from floats alone.
const ALSO_IN_LIBDEVICE: [&str; 20] = [
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "expm1",
    "log1p",
    "cbrt",
    "hypot",
    "erf",
    "erfc",
    "tgamma",
    "lgamma",
    "fmod",
    "remainder",
];

/// Where inexact operations go. By default, to `compiler_builtins`.
#[derive(Clone, Copy, Default)]
pub(super) struct Provider {
    approximate: bool,
    libdevice: bool,
}

impl From<&Options> for Provider {
    fn from(options: &Options) -> Self {
        Self {
            approximate: options.floats.approximate,
            libdevice: options.math == options::Math::Libdevice,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Hardware,
    Approximation,
    Libdevice,
    Builtins,
}

impl Provider {
    pub(super) fn precise(self) -> Self {
        Self { approximate: false, ..self }
    }

    fn source(self, operation: &str, ty: Type<'_>) -> Source {
        let is_approximated = APPROXIMATED.contains(&operation);
        if EXACT.contains(&operation) {
            Source::Hardware
        } else if self.approximate && is_approximated && ty.kind() == TypeKind::F32 {
            Source::Approximation
        } else if self.libdevice && (is_approximated || ALSO_IN_LIBDEVICE.contains(&operation)) {
            Source::Libdevice
        } else {
            Source::Builtins
        }
    }

    /// The name to call for a C operation, given without its `f`, on `f32` or `f64`.
    pub(super) fn routine(self, operation: &str, ty: Type<'_>) -> String {
        let (f, bits, mode) =
            if ty.kind() == TypeKind::F32 { ("f", 32, "sf") } else { ("", 64, "df") };
        let name = match (self.source(operation, ty), operation) {
            (Source::Hardware, _) => return format!("llvm.{operation}.f{bits}"),
            (Source::Approximation, _) => format!("__ptx_fast_{operation}f"),
            (Source::Libdevice, _) => format!("__nv_{operation}{f}"),
            (Source::Builtins, "exp10" | "modf_fraction") => format!("__ptx_{operation}{f}"),
            (Source::Builtins, "powi") => format!("__powi{mode}2"),
            (Source::Builtins, _) => format!("{operation}{f}"),
        };
        name + ROUTINE_SUFFIX
    }
}

/// Replaces the software routines that the hardware, or the chosen library, does better.
/// `is_users` tells the declarations that the user's own assembly supplies.
pub(super) fn substitute(module: &Module<'_>, provider: Provider, is_users: &dyn Fn(&str) -> bool) {
    let math = Math { module, provider };
    for function in module.functions().collect::<Vec<_>>() {
        let Some((operation, ty)) = recognise(function) else { continue };
        let operations = if operation == "sincos" { vec!["sin", "cos"] } else { vec![&*operation] };
        let source = provider.source(operations[0], ty);
        if source == Source::Builtins || is_users(&function.name()) {
            continue;
        }
        let signature = function.value_type();
        let substitute = define(module, signature, |builder, parameters| {
            let results: Vec<_> =
                operations.iter().map(|it| math.compute(builder, it, parameters)).collect();
            match results[..] {
                [only] => only,
                _ => builder.compose(signature.result(), results),
            }
        });
        substitute.attributes().add("alwaysinline");

        // The `libm` crate's other routines count on the accuracy of the ones that they call.
        let mut kept = function.calls();
        kept.retain(|call| source == Source::Approximation && needs_ieee(call.function()));
        if kept.is_empty() {
            function.hand_over_to(*substitute);
        } else {
            function.replace_uses_with(substitute.value());
            kept.into_iter().for_each(|call| call.set_callee(function.value()));
        }
    }
}

/// The operation and float type of an undefined C routine, or of a function of the `libm` crate
/// or of the copy of it in `compiler_builtins`. A user's own definition is neither.
fn recognise(function: Function<'_>) -> Option<(String, Type<'_>)> {
    let signature = function.value_type();
    let parameters = signature.parameters();
    let ty = *parameters.first().filter(|ty| matches!(ty.kind(), TypeKind::F32 | TypeKind::F64))?;
    let name = match rust_path(&function.name()) {
        Some(path) if function.linkage() == Linkage::Local => {
            let homes = ["libm::math::", "compiler_builtins::math::libm_math::"];
            let (_module, name) =
                homes.iter().find_map(|home| path.strip_prefix(home))?.split_once("::")?;
            name.to_owned()
        }
        None if function.is_declaration() => function.name(),
        _ => return None,
    };
    let operation = if ty.kind() == TypeKind::F32 { name.strip_suffix('f')? } else { &name };
    let arity = match operation {
        "fma" => 3,
        "copysign" | "pow" | "atan2" | "hypot" | "fmod" | "remainder" => 2,
        _ => 1,
    };
    let results = if operation == "sincos" {
        signature.result().fields()
    } else {
        vec![signature.result(); 2]
    };
    (parameters == vec![ty; arity] && results == [ty; 2]).then(|| (operation.to_owned(), ty))
}
