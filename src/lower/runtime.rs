//! Imports routines from `compiler_builtins`, libdevice and `routines.ll`.
//!
//! They come in under private names, apart from the program's own resolution. So a user's `sinf`
//! serves the calls that name it, but never captures `llvm.sin` or a call between two routines.

use std::sync::LazyLock;

use super::math_library::{self, Provider};
use super::{Lowering, aliases, float_modes};
use crate::error::{Error, Result};
use crate::input::{Input, Library};
use crate::llvm::{Alias, Linkage, Module, guard};
use crate::options::Floats;
use crate::program::DebugInfo;
use crate::resolve::Resolver;
use crate::symbol::{DRIVER_FUNCTIONS, ROUTINE_SUFFIX, is_mangled};

static OUR_ROUTINES: LazyLock<Input> =
    LazyLock::new(|| Input::built_in("routines.ll", include_str!("routines.ll")));

/// `None` stands for `routines.ll`.
fn library_of(routine: &str) -> Option<Library> {
    match routine {
        _ if routine.starts_with("__ptx_") => None,
        _ if routine.starts_with("__nv_") => Some(Library::Libdevice),
        _ => Some(Library::Builtins),
    }
}

/// Defines the undefined functions that a library has, and says whether there were any.
pub(super) fn import(
    module: &Module<'_>,
    lowering: Lowering<'_>,
    is_elsewhere: &dyn Fn(&str) -> bool,
) -> Result<bool> {
    let undefined =
        module.functions().filter(|it| it.is_declaration() && !it.is_intrinsic() && it.is_used());
    let mut wanted: Vec<_> = undefined.map(|function| function.name()).collect();
    wanted.retain(|name| !is_elsewhere(name) && !DRIVER_FUNCTIONS.contains(&&**name));
    // Rust's own undefined symbols are not worth a search for the toolchain.
    wanted.retain(|name| !is_mangled(name) || lowering.inputs.at_hand(Library::Builtins).is_some());

    let mut imported = false;
    for library in [None, Some(Library::Libdevice), Some(Library::Builtins)] {
        let names: Vec<_> = wanted.iter().filter(|name| library_of(name) == library).collect();
        if !names.is_empty() {
            imported |= import_from(library, &names, module, lowering)?;
        }
    }
    Ok(imported)
}

fn import_from(
    library: Option<Library>,
    names: &[&String],
    module: &Module<'_>,
    lowering: Lowering<'_>,
) -> Result<bool> {
    let _activity = guard::activity("importing runtime routines");
    let mut resolver = Resolver::new(module.context);
    let input =
        library.map_or(Ok(Some(&*OUR_ROUTINES)), |library| lowering.inputs.find(library))?;
    if let Some(input) = input {
        resolver.search(input)?;
    }
    let mut found = Vec::new();
    for &name in names {
        let routine = name.strip_suffix(ROUTINE_SUFFIX).unwrap_or(name);
        match resolver.require(routine)? {
            Some(_) => found.push((name, routine)),
            None if routine != name => {
                return Err(Error::missing_routine(routine, input.is_some()));
            }
            // The check for undefined symbols reports it, with who refers to it.
            None => {}
        }
    }
    if found.is_empty() {
        return Ok(false);
    }
    resolver.propagate()?;
    let is_wanted = |name: &str| found.iter().any(|&(_, routine)| routine == name);
    let routines = resolver.name_live().merge(DebugInfo::None, is_wanted)?;
    prepare(&routines, library, lowering);

    let in_transit = |routine: &str| format!("{routine}$import");
    for definition in
        routines.globals().filter(|it| !it.is_declaration() && it.linkage() != Linkage::Local)
    {
        definition.set_name(&in_transit(&definition.name()));
    }
    module.link(routines).map_err(|cause| Error::llvm("importing runtime routines", cause))?;
    for &(name, routine) in &found {
        let declaration = module.global(name).and_then(|it| it.as_function());
        if let (Some(declaration), Some(definition)) =
            (declaration, module.global(&in_transit(routine)))
        {
            declaration.replace_with(definition.as_alias().map_or(*definition, Alias::target));
        }
    }
    for (_, routine) in found {
        if let Some(definition) = module.global(&in_transit(routine)) {
            // The optimiser may specialise it, so a later request must not find it by name.
            definition.set_name(&format!("{routine}{ROUTINE_SUFFIX}0"));
            definition.set_linkage(Linkage::Local);
        }
    }
    Ok(true)
}

fn prepare(routines: &Module<'_>, library: Option<Library>, lowering: Lowering<'_>) {
    aliases::inline_uses(routines);
    let floats = lowering.options.floats;
    match library {
        // They build on each other's accuracy, and on IEEE rounding and subnormals.
        Some(Library::Builtins) => {
            math_library::substitute(routines, Provider::default(), &|_| false);
        }
        _ => float_modes::apply(routines, Floats { contract: false, approximate: false, ..floats }),
    }
}
