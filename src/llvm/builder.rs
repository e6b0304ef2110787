//! Makes new instructions.
//!
//! LLVM checks operand types only in its debug builds. A wrong one gives invalid IR, not undefined
//! behaviour here, and a debug build of the linker verifies every lowered module.

use std::ffi::c_uint;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::value::InlineAsm;
use super::{Call, Context, Function, Instruction, Ordering, Type, TypeKind, UNNAMED, Value};

#[derive(Clone, Copy)]
pub(crate) enum Cast {
    /// Between floats of any widths.
    Float,
    /// Between integers of any widths, extending the sign.
    Signed,
    /// Between integers of any widths, extending with zeros.
    Unsigned,
    FloatToSigned,
    /// Between address spaces.
    Pointer,
}

pub(crate) struct Builder<'c> {
    inner: inkwell::builder::Builder<'c>,
    pub(crate) context: &'c Context,
}

impl<'c> Builder<'c> {
    /// Builds in front of `instruction`, with its source location.
    pub(crate) fn before(context: &'c Context, instruction: Instruction<'c>) -> Self {
        let builder = Self { inner: context.inner.create_builder(), context };
        // SAFETY: both are live.
        unsafe { LLVMPositionBuilderBefore(builder.raw(), instruction.raw) };
        builder
    }

    /// Builds in a new last block of `function`.
    pub(crate) fn append(context: &'c Context, function: Function<'c>) -> Self {
        let builder = Self { inner: context.inner.create_builder(), context };
        // SAFETY: all three are live.
        unsafe {
            let block = LLVMAppendBasicBlockInContext(context.raw(), function.raw, UNNAMED);
            LLVMPositionBuilderAtEnd(builder.raw(), block);
        }
        builder
    }

    fn raw(&self) -> LLVMBuilderRef {
        self.inner.as_mut_ptr()
    }

    /// Calls a function by its own signature and convention.
    pub(crate) fn call(&self, function: Function<'c>, arguments: &[Value<'c>]) -> Call<'c> {
        let call = self.call_as(function.value_type(), function.value(), arguments);
        // SAFETY: the call is live.
        unsafe { LLVMSetInstructionCallConv(call.raw, function.convention()) };
        if !function.is_intrinsic() {
            for index in 0..arguments.len() {
                call.argument_attributes(index).copy_from(function.parameter_attributes(index));
            }
        }
        call
    }

    pub(crate) fn call_as(
        &self,
        signature: Type<'c>,
        callee: Value<'c>,
        arguments: &[Value<'c>],
    ) -> Call<'c> {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let (start, count) = (arguments.as_mut_ptr(), arguments.len() as c_uint);
        // SAFETY: the handles are live, and the array holds that many.
        Call::from_raw(unsafe {
            LLVMBuildCall2(self.raw(), signature.raw, callee.raw, start, count, UNNAMED)
        })
    }

    /// Empty assembly that the compiler may not move memory accesses across.
    pub(crate) fn compiler_fence(&self) -> Value<'c> {
        let signature = Type::void(self.context).function([]);
        self.call_as(signature, *InlineAsm::new(signature, "", "~{memory}", true), &[]).value()
    }

    /// A fence with the same scope as the atomic operation `like`.
    pub(crate) fn fence(&self, ordering: Ordering, like: Instruction<'c>) {
        assert!(like.ordering().is_some());
        // SAFETY: both are live, and the instruction is atomic.
        unsafe {
            let scope = LLVMGetAtomicSyncScopeID(like.raw);
            LLVMBuildFenceSyncScope(self.raw(), ordering.raw(), scope, UNNAMED);
        }
    }

    /// Converts a value. It is returned as it is if it has the type already.
    pub(crate) fn cast(&self, cast: Cast, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        let (builder, value, ty) = (self.raw(), value.raw, ty.raw);
        // SAFETY: the handles are live.
        Value::from_raw(unsafe {
            match cast {
                Cast::Float => LLVMBuildFPCast(builder, value, ty, UNNAMED),
                Cast::Signed => LLVMBuildIntCast2(builder, value, ty, 1, UNNAMED),
                Cast::Unsigned => LLVMBuildIntCast2(builder, value, ty, 0, UNNAMED),
                Cast::FloatToSigned => LLVMBuildFPToSI(builder, value, ty, UNNAMED),
                Cast::Pointer => LLVMBuildPointerCast(builder, value, ty, UNNAMED),
            }
        })
    }

    /// A lane of a vector. A scalar stands for all its lanes.
    pub(crate) fn lane(&self, vector: Value<'c>, index: u32) -> Value<'c> {
        if !matches!(vector.ty().kind(), TypeKind::Vector(_)) {
            return vector;
        }
        let index = self.index(index);
        // SAFETY: the handles are live, and the first is a vector.
        Value::from_raw(unsafe { LLVMBuildExtractElement(self.raw(), vector.raw, index, UNNAMED) })
    }

    /// A vector of these lanes, or a structure of these fields.
    pub(crate) fn compose(
        &self,
        ty: Type<'c>,
        parts: impl IntoIterator<Item = Value<'c>>,
    ) -> Value<'c> {
        (0..).zip(parts).fold(Value::undefined(ty), |whole, (index, part)| {
            let (builder, whole, part) = (self.raw(), whole.raw, part.raw);
            // SAFETY: the handles are live.
            Value::from_raw(unsafe {
                match ty.kind() {
                    TypeKind::Struct => LLVMBuildInsertValue(builder, whole, part, index, UNNAMED),
                    _ => LLVMBuildInsertElement(builder, whole, part, self.index(index), UNNAMED),
                }
            })
        })
    }

    fn index(&self, index: u32) -> LLVMValueRef {
        Value::integer(Type::integer(self.context, 32), index.into()).raw
    }

    /// Room on the stack, aligned for any type.
    pub(crate) fn stack_slot(&self, ty: Type<'c>) -> Value<'c> {
        // SAFETY: the handles are live, and an `alloca` has an alignment.
        Value::from_raw(unsafe {
            let slot = LLVMBuildAlloca(self.raw(), ty.raw, UNNAMED);
            LLVMSetAlignment(slot, LLVMGetAlignment(slot).max(16));
            slot
        })
    }

    /// The address that is `count` values of type `unit` after `address`.
    pub(crate) fn step(&self, unit: Type<'c>, address: Value<'c>, count: Value<'c>) -> Value<'c> {
        let mut index = count.raw;
        // SAFETY: the handles are live, and there is one index.
        Value::from_raw(unsafe {
            LLVMBuildGEP2(self.raw(), unit.raw, address.raw, &mut index, 1, UNNAMED)
        })
    }

    pub(crate) fn load(&self, ty: Type<'c>, address: Value<'c>) -> Value<'c> {
        // SAFETY: the handles are live.
        Value::from_raw(unsafe { LLVMBuildLoad2(self.raw(), ty.raw, address.raw, UNNAMED) })
    }

    pub(crate) fn store(&self, value: Value<'c>, address: Value<'c>) {
        // SAFETY: the handles are live.
        unsafe { LLVMBuildStore(self.raw(), value.raw, address.raw) };
    }

    /// A copy of `model`, with other operands and no source location.
    pub(crate) fn copy(&self, model: Instruction<'c>, operands: &[Value<'c>]) -> Value<'c> {
        // SAFETY: the handles are live, and the block takes over the copy.
        let copy = Instruction::from_raw(unsafe {
            let copy = LLVMInstructionClone(model.raw);
            LLVMInsertIntoBuilder(self.raw(), copy);
            llvm_sys::debuginfo::LLVMInstructionSetDebugLoc(copy, std::ptr::null_mut());
            copy
        });
        for (index, &operand) in operands.iter().enumerate() {
            copy.set_operand(index, operand);
        }
        *copy
    }

    /// Ends the block with a jump to the block of one of two other builders.
    pub(crate) fn branch(self, condition: Value<'c>, then: &Self, otherwise: &Self) {
        // SAFETY: the handles are live, and every builder is in a block.
        unsafe {
            let [then, otherwise] = [then, otherwise].map(|to| LLVMGetInsertBlock(to.raw()));
            LLVMBuildCondBr(self.raw(), condition.raw, then, otherwise);
        }
    }

    /// Ends the block with a jump to the block of the builder whose number `pointer` equals.
    pub(crate) fn switch(self, pointer: Value<'c>, cases: &[(u64, Self)], otherwise: &Self) {
        let word = Type::integer(self.context, 64);
        // SAFETY: the handles are live, every builder is in a block, and the cases are constants.
        unsafe {
            let number = LLVMBuildPtrToInt(self.raw(), pointer.raw, word.raw, UNNAMED);
            let switch =
                LLVMBuildSwitch(self.raw(), number, LLVMGetInsertBlock(otherwise.raw()), 0);
            for (number, case) in cases {
                LLVMAddCase(
                    switch,
                    Value::integer(word, *number).raw,
                    LLVMGetInsertBlock(case.raw()),
                );
            }
        }
    }

    pub(crate) fn unreachable(self) {
        // SAFETY: the builder is live.
        unsafe { LLVMBuildUnreachable(self.raw()) };
    }

    /// Ends the block by returning `value`, or nothing if its type is void.
    pub(crate) fn ret(self, value: Value<'c>) {
        // SAFETY: the handles are live.
        unsafe {
            match value.ty().kind() {
                TypeKind::Void => LLVMBuildRetVoid(self.raw()),
                _ => LLVMBuildRet(self.raw(), value.raw),
            };
        }
    }
}
