//! LLVM 20 folds the widening of a vector of floats into its load, which ptxas refuses. Each lane is
//! widened on its own instead, as PTX does it anyway.

use crate::llvm::{Cast, Instruction, Module, TypeKind};
use crate::rewrite::build::replace_by_lane;

pub(crate) fn split<'c>(module: &Module<'c>, extension: Instruction<'c>) {
    if module.context.backend.major_version() == 20
        && matches!(extension.ty().kind(), TypeKind::Vector(_))
    {
        replace_by_lane(module, extension, &[extension.operand(0)], |builder, lanes, wide| {
            builder.cast(Cast::Float, lanes[0], wide)
        });
    }
}
