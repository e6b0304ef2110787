//! Instructions.

use std::ffi::c_uint;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAtomicOrdering, LLVMFastMathAllowContract, LLVMOpcode};

use super::value::handle;
use super::{Attributes, Function, Type, Value, copy_text};

unsafe extern "C" {
    // llvm-sys returns an enum, for which a newer LLVM's opcodes would be undefined behaviour.
    fn LLVMGetInstructionOpcode(instruction: LLVMValueRef) -> c_uint;
}

macro_rules! opcodes {
    ($($name:ident = $llvm:ident,)*) => {
        /// The instructions that the linker tells apart.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Opcode {
            $($name,)*
            Other,
        }

        impl Opcode {
            fn from_raw(raw: c_uint) -> Self {
                match raw {
                    $(_ if raw == LLVMOpcode::$llvm as c_uint => Self::$name,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

opcodes! {
    Alloca = LLVMAlloca,
    AtomicRmw = LLVMAtomicRMW,
    Call = LLVMCall,
    CmpXchg = LLVMAtomicCmpXchg,
    FAdd = LLVMFAdd,
    FCmp = LLVMFCmp,
    FDiv = LLVMFDiv,
    Fence = LLVMFence,
    FloatExtend = LLVMFPExt,
    FloatToSigned = LLVMFPToSI,
    FloatToUnsigned = LLVMFPToUI,
    FloatTruncate = LLVMFPTrunc,
    FMul = LLVMFMul,
    FRem = LLVMFRem,
    FSub = LLVMFSub,
    Load = LLVMLoad,
    Phi = LLVMPHI,
    Select = LLVMSelect,
    SignedToFloat = LLVMSIToFP,
    Store = LLVMStore,
    UnsignedToFloat = LLVMUIToFP,
}

/// An atomic ordering that is stronger than relaxed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ordering {
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    fn from_raw(raw: LLVMAtomicOrdering) -> Option<Self> {
        let all = [Self::Acquire, Self::Release, Self::AcqRel, Self::SeqCst];
        all.into_iter().find(|ordering| ordering.raw() == raw)
    }

    pub(super) fn raw(self) -> LLVMAtomicOrdering {
        match self {
            Self::Acquire => LLVMAtomicOrdering::LLVMAtomicOrderingAcquire,
            Self::Release => LLVMAtomicOrdering::LLVMAtomicOrderingRelease,
            Self::AcqRel => LLVMAtomicOrdering::LLVMAtomicOrderingAcquireRelease,
            Self::SeqCst => LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent,
        }
    }

    /// The weakest ordering that is as strong as both.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::SeqCst, _) | (_, Self::SeqCst) => Self::SeqCst,
            _ if self == other => self,
            _ => Self::AcqRel,
        }
    }
}

handle! {
    /// An instruction within a function.
    Instruction: Value, as_instruction by LLVMIsAInstruction
}

impl<'c> Instruction<'c> {
    pub(crate) fn opcode(self) -> Opcode {
        // SAFETY: the handle is live.
        Opcode::from_raw(unsafe { LLVMGetInstructionOpcode(self.raw) })
    }

    pub(crate) fn function(self) -> Function<'c> {
        // SAFETY: the handle is live, and lies in a block of a function.
        Function::from_raw(unsafe { LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw)) })
    }

    /// The instruction after this one, in its block.
    pub(crate) fn next(self) -> Option<Self> {
        // SAFETY: the handle is live.
        let next = unsafe { LLVMGetNextInstruction(self.raw) };
        (!next.is_null()).then(|| Self::from_raw(next))
    }

    /// Whether this is an `alloca` that is no part of the function's fixed frame.
    pub(crate) fn is_dynamic_alloca(self) -> bool {
        self.opcode() == Opcode::Alloca && !self.operand(0).is_constant()
    }

    /// The source file and line, where debug info has them.
    pub(crate) fn location(self) -> Option<(String, u32)> {
        let mut length = 0;
        // SAFETY: the handle is live, and LLVM gives the length of the name.
        let (file, line) = unsafe {
            let start = LLVMGetDebugLocFilename(self.raw, &mut length);
            (copy_text(start, length as usize), LLVMGetDebugLocLine(self.raw))
        };
        (line != 0).then_some((file, line))
    }

    pub(crate) fn set_operand(self, index: usize, value: Value<'c>) {
        assert!(self.operand(index).ty() == value.ty());
        // SAFETY: both are live, and the operand exists and keeps its type.
        unsafe { LLVMSetOperand(self.raw, index as c_uint, value.raw) }
    }

    /// Lets a float operation fuse with its neighbours.
    pub(crate) fn allow_contraction(self) {
        // SAFETY: the handle is live, and has flags if LLVM says so.
        unsafe {
            if LLVMCanValueUseFastMathFlags(self.raw) != 0 {
                let flags = LLVMGetFastMathFlags(self.raw) | LLVMFastMathAllowContract;
                LLVMSetFastMathFlags(self.raw, flags);
            }
        }
    }

    /// The ordering of a memory access or fence, unless it is relaxed or not atomic.
    pub(crate) fn ordering(self) -> Option<Ordering> {
        // SAFETY: the handle is live, and each opcode is asked only for what it has.
        unsafe {
            match self.opcode() {
                Opcode::Load | Opcode::Store | Opcode::AtomicRmw | Opcode::Fence => {
                    Ordering::from_raw(LLVMGetOrdering(self.raw))
                }
                Opcode::CmpXchg => [LLVMGetCmpXchgSuccessOrdering, LLVMGetCmpXchgFailureOrdering]
                    .into_iter()
                    .filter_map(|get| Ordering::from_raw(get(self.raw)))
                    .reduce(Ordering::and),
                _ => None,
            }
        }
    }

    /// Weakens the ordering of an atomic access to relaxed.
    pub(crate) fn relax(self) {
        let relaxed = LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic;
        // SAFETY: the handle is live, and each opcode is given only what it has.
        unsafe {
            match self.opcode() {
                Opcode::Load | Opcode::Store | Opcode::AtomicRmw => {
                    LLVMSetOrdering(self.raw, relaxed);
                }
                Opcode::CmpXchg => {
                    LLVMSetCmpXchgSuccessOrdering(self.raw, relaxed);
                    LLVMSetCmpXchgFailureOrdering(self.raw, relaxed);
                }
                _ => {}
            }
        }
    }

    /// Whether an atomic operation orders only its own thread, as `compiler_fence` does.
    pub(crate) fn is_single_threaded(self) -> bool {
        // SAFETY: the handle is live, and LLVM answers no for one that is not atomic.
        unsafe { LLVMIsAtomicSingleThread(self.raw) != 0 }
    }

    /// Replaces every use of the instruction, and deletes it.
    pub(crate) fn replace_with(self, replacement: Value<'c>) {
        self.replace_uses_with(replacement);
        // SAFETY: the handle is live, and nothing uses it now.
        unsafe { LLVMInstructionEraseFromParent(self.raw) }
    }
}

handle! {
    /// A call of a function, a pointer or inline assembly.
    Call: Instruction, as_call by LLVMIsACallInst
}

impl<'c> Call<'c> {
    pub(crate) fn callee(self) -> Value<'c> {
        // SAFETY: the handle is live.
        Value::from_raw(unsafe { LLVMGetCalledValue(self.raw) })
    }

    pub(crate) fn set_callee(self, callee: Value<'c>) {
        self.set_operand(self.operands().len() - 1, callee);
    }

    /// Whether the callee is a pointer that is computed at run time.
    pub(crate) fn is_indirect(self) -> bool {
        self.callee().as_function().is_none() && self.callee().as_inline_asm().is_none()
    }

    /// The signature that the caller believes in.
    pub(crate) fn signature(self) -> Type<'c> {
        // SAFETY: the handle is live.
        Type::from_raw(unsafe { LLVMGetCalledFunctionType(self.raw) })
    }

    pub(crate) fn arguments(self) -> Vec<Value<'c>> {
        // SAFETY: the handle is live.
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.raw) } as usize).collect()
    }

    pub(crate) fn attributes(self) -> Attributes<'c> {
        Attributes::of_whole(self.value())
    }

    pub(crate) fn argument_attributes(self, index: usize) -> Attributes<'c> {
        Attributes::of_parameter(self.value(), index)
    }
}
