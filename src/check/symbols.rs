//! Symbols that nothing defines, and names that PTX cannot spell.

use crate::error::{Error, NO_LIBDEVICE};
use crate::input::{Inputs, Library};
use crate::llvm::{AddressSpace, Global};
use crate::options::Options;
use crate::program::{Locator, Program};
use crate::symbol::{DRIVER_FUNCTIONS, crate_of, demangle};

/// An error for each undefined symbol, by its name in the module.
pub(crate) struct Undefined(Vec<(String, Error)>);

impl Undefined {
    pub(super) fn find<'c>(
        program: &Program<'c>,
        locator: &Locator<'_, 'c>,
        inputs: &Inputs,
        options: &Options,
    ) -> Self {
        let refused = imports(program).filter(|global| !is_allowed(*global, options));
        let error = |global: Global<'c>| {
            let (name, users) = (global.name(), locator.uses_of(global));
            let error = match name.starts_with("llvm.") {
                true => Error::Unsupported {
                    what: format!("unknown intrinsic `{name}`"),
                    users,
                    help: "check its spelling, and that this toolchain's LLVM is new enough for it",
                },
                false => Error::Undefined {
                    symbol: demangle(&name),
                    users,
                    help: help(&name, program, inputs),
                },
            };
            (name, error)
        };
        Self(refused.map(error).collect())
    }

    pub(super) fn remaining(self, program: &Program<'_>) -> Vec<Error> {
        let is_used =
            |name: &str| program.module.global(name).is_some_and(|global| global.is_used());
        self.0.into_iter().filter(|(name, _)| is_used(name)).map(|(_, error)| error).collect()
    }
}

/// The declarations that neither LLVM, the driver, the launch nor assembly defines.
fn imports<'c>(program: &Program<'c>) -> impl Iterator<Item = Global<'c>> {
    program.module.globals().filter(|global| {
        let is_supplied = |name: String| match global.as_function() {
            _ if program.assembly.declares(&name) => true,
            Some(function) => function.is_intrinsic() || DRIVER_FUNCTIONS.contains(&&*name),
            None => global.space() == AddressSpace::SHARED,
        };
        global.is_declaration() && !is_supplied(global.name())
    })
}

fn is_allowed(global: Global<'_>, options: &Options) -> bool {
    let (name, allowed) = (global.name(), &options.allow_undefined);
    !name.starts_with("llvm.") && (allowed.allows(&name) || allowed.allows(&demangle(&name)))
}

fn help(name: &str, program: &Program<'_>, inputs: &Inputs) -> String {
    let path = demangle(name);
    let library = match crate_of(&path) {
        Some("core") => Some(Library::Core),
        Some("alloc") => Some(Library::Alloc),
        _ => None,
    };
    match (path.strip_prefix("__rustc::"), library, program.near_misses.get(name)) {
        (Some("rust_begin_unwind"), ..) => {
            "there is no panic handler: define a #[panic_handler], or pass --panic=trap".into()
        }
        (Some(_), ..) => "there is no allocator: define a #[global_allocator]".into(),
        _ if name.starts_with("__nv_") && inputs.at_hand(Library::Libdevice).is_none() => {
            NO_LIBDEVICE.into()
        }
        (_, Some(library), _) if inputs.at_hand(library).is_none() => {
            "the standard library is missing: run `rustup target add nvptx64-nvidia-cuda`".into()
        }
        (_, Some(_), _) => {
            "link with the toolchain that built the inputs, or pass its rlibs".into()
        }
        (.., Some(similar)) => format!("did you mean `{similar}`?"),
        _ => format!(
            "define it, or pass --allow-undefined={path} if the module is linked again later"
        ),
    }
}

/// The linker has respelt every name but those that the host or a later link looks for.
pub(super) fn unspellable(program: &Program<'_>, options: &Options) -> Vec<Error> {
    let exports = program.roots.keys().filter(|name| program.is_exported(name)).cloned();
    let imports = imports(program).filter(|&it| is_allowed(it, options)).map(|it| it.name());
    exports.chain(imports).filter(|name| !program.can_spell(name)).map(Error::Unspellable).collect()
}
