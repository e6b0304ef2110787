//! `-Os` and `-Oz`. LLVM 23 has no pipelines for them, so each function gets the attributes.

use crate::llvm::{Function, Module};
use crate::settings::{Level, Settings};

pub(crate) fn mark(module: &Module<'_>, settings: &Settings) {
    let names: &[_] = match settings.level {
        Level::None | Level::Speed => return,
        Level::Size => &["optsize"],
        Level::LeastSize => &["optsize", "minsize"],
    };
    let defined = module.functions().filter(|function| !function.is_declaration());
    for attributes in defined.map(Function::attributes).filter(|it| !it.has("optnone")) {
        names.iter().for_each(|name| attributes.add(name));
    }
}
