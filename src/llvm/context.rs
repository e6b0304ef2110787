//! A context: the owner of modules, and the collector of their diagnostics.

use std::cell::RefCell;
use std::ffi::{CString, c_void};
use std::ptr;

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::{Backend, Module, Refusal, take_message};

pub(crate) struct Context {
    pub(super) inner: inkwell::context::Context,
    pub(crate) backend: &'static Backend,
    /// Boxed, because LLVM holds its address.
    errors: Box<RefCell<Vec<String>>>,
}

impl Context {
    pub(crate) fn new(backend: &'static Backend) -> Self {
        let inner = inkwell::context::Context::create();
        let errors = Box::<RefCell<Vec<String>>>::default();
        let sink = ptr::from_ref(&*errors).cast_mut().cast();
        // SAFETY: `errors` is dropped after `inner`, and has the type that the handler expects.
        unsafe { LLVMContextSetDiagnosticHandler(inner.raw(), Some(on_diagnostic), sink) };
        let context = Self { inner, backend, errors };
        context.keep_local_names(false);
        context
    }

    /// The names of instructions and blocks never reach the PTX. They take time, and would put
    /// LLVM's counters into the cache's keys.
    fn keep_local_names(&self, keep: bool) {
        // SAFETY: the context is live.
        unsafe { LLVMContextSetDiscardValueNames(self.raw(), (!keep).into()) };
    }

    pub(super) fn raw(&self) -> LLVMContextRef {
        self.inner.raw()
    }

    pub(crate) fn empty_module(&self) -> Module<'_> {
        let module = Module::new(self, self.inner.create_module("rust-ptx-linker"));
        module.adopt_target();
        module
    }

    /// Reads bitcode up to its function bodies, which [`Module::load_body`] reads one by one.
    pub(crate) fn load_lazily<'c>(&'c self, bitcode: &'c [u8]) -> Result<Module<'c>, Refusal> {
        let mut module = ptr::null_mut();
        // SAFETY: the buffer borrows bytes that outlive the module, which takes it over.
        let failed = unsafe {
            let (start, name) = (bitcode.as_ptr().cast(), c"".as_ptr());
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), name, 0);
            LLVMGetBitcodeModuleInContext2(self.raw(), buffer, &mut module)
        };
        self.outcome(failed != 0)?;
        // SAFETY: LLVM succeeded, so this is a module of this context that nothing else owns.
        Ok(Module::new(self, unsafe { inkwell::module::Module::new(module) }))
    }

    /// Reads the whole of a module in text or in bitcode. Messages call it `name`.
    #[expect(deprecated, reason = "its successor is missing from LLVM 20 and 21")]
    pub(crate) fn parse(&self, ir: &[u8], name: &str) -> Result<Module<'_>, Refusal> {
        let name = CString::new(name).unwrap_or_default();
        let (mut module, mut message) = (ptr::null_mut(), ptr::null_mut());
        // Text refers to its values by their names.
        self.keep_local_names(true);
        // SAFETY: the parser consumes the copy of the text.
        let failed = unsafe {
            let start = ir.as_ptr().cast();
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, ir.len(), name.as_ptr());
            llvm_sys::ir_reader::LLVMParseIRInContext(self.raw(), buffer, &mut module, &mut message)
        };
        self.keep_local_names(false);
        // SAFETY: the parser has set the message if it failed, and otherwise the module.
        unsafe {
            match failed {
                0 => Ok(Module::new(self, inkwell::module::Module::new(module))),
                _ => Err(Refusal(take_message(message))),
            }
        }
    }

    /// The outcome of the last operation. Some of them report errors and still claim success.
    pub(super) fn outcome(&self, failed: bool) -> Result<(), Refusal> {
        let errors = self.errors.take();
        if failed || !errors.is_empty() { Err(Refusal(errors.join("\n"))) } else { Ok(()) }
    }
}

extern "C" fn on_diagnostic(diagnostic: LLVMDiagnosticInfoRef, sink: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Context::new` gave it.
    let (severity, message, errors) = unsafe {
        let message = take_message(LLVMGetDiagInfoDescription(diagnostic));
        (LLVMGetDiagInfoSeverity(diagnostic), message, &*sink.cast::<RefCell<Vec<String>>>())
    };
    match severity {
        LLVMDiagnosticSeverity::LLVMDSError => errors.borrow_mut().push(message),
        _ => log::debug!("LLVM: {message}"),
    }
}
