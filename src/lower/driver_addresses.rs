//! ptxas refuses to take the address of one of the driver's functions, such as `malloc`. A pointer
//! to one becomes a pointer to a function that calls it.

use super::build::{define, redirect_address};
use crate::llvm::Module;
use crate::symbol::DRIVER_FUNCTIONS;

pub(super) fn wrap(module: &Module<'_>) {
    for name in DRIVER_FUNCTIONS {
        let function = module.global(name).and_then(|global| global.as_function());
        if let Some(function) = function.filter(|it| it.is_declaration() && it.is_address_taken()) {
            let wrapper = define(module, function.value_type(), |builder, parameters| {
                builder.call(function, parameters).value()
            });
            redirect_address(function, wrapper.value());
        }
    }
}
