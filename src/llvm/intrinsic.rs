//! What LLVM knows of its intrinsics.

use std::ptr;

use llvm_sys::core::*;

use super::{Context, Function, Type};

impl<'c> Function<'c> {
    /// The signature that LLVM requires of this function, if it is an intrinsic that has only one.
    pub(crate) fn required_signature(self, context: &'c Context) -> Option<Type<'c>> {
        // SAFETY: both are live, and an intrinsic that is not overloaded takes no types.
        unsafe {
            let id = LLVMGetIntrinsicID(self.raw);
            (id != 0 && LLVMIntrinsicIsOverloaded(id) == 0).then(|| {
                Type::from_raw(LLVMIntrinsicGetType(context.raw(), id, ptr::null_mut(), 0))
            })
        }
    }
}
