//! The launcher on the CUDA driver, which is loaded at run time.
//!
//! Its process runs one module and exits, so nothing here is freed.

use std::ffi::CString;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{self, CUlimit, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};
use ptx_interpreter::Shape;

use crate::launcher::{Ending, Launcher};

/// The driver cannot bound the stack of a kernel that recurses or calls through a pointer.
const STACK_BYTES: usize = 32 << 10;

pub(crate) fn require_driver() -> Result<()> {
    // SAFETY: this loads NVIDIA's driver library, which is made to be loaded at run time.
    let present = unsafe { sys::is_culib_present() };
    ensure!(
        present,
        "--gpu needs the CUDA driver, and libcuda.so was not found: \
         install NVIDIA's driver, or leave out --gpu to use the interpreter"
    );
    Ok(())
}

pub(crate) struct Gpu {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
}

impl Gpu {
    pub(crate) fn load(ptx: &str) -> Result<Self> {
        let context = CudaContext::new(0).context("cannot open the first CUDA device")?;
        context.set_limit(CUlimit::CU_LIMIT_STACK_SIZE, STACK_BYTES)?;
        let ptx = CString::new(ptx)?;
        // SAFETY: the text ends in a zero byte, and `set_limit` made the context current.
        let module = unsafe { result::module::load_data(ptx.as_ptr().cast()) };
        let module = module.context("the driver refused the module")?;
        Ok(Self { context, module })
    }
}

impl Launcher for Gpu {
    fn allocate(&mut self, contents: &[u8]) -> Result<u64> {
        // SAFETY: the copy fills the new allocation exactly.
        unsafe {
            let address = result::malloc_sync(contents.len())?;
            result::memcpy_htod_sync(address, contents)?;
            Ok(address)
        }
    }

    fn read(&mut self, address: u64, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        // SAFETY: any bytes are valid, and the driver checks the device's side of the copy.
        unsafe { result::memcpy_dtoh_sync(&mut bytes, address)? };
        Ok(bytes)
    }

    fn write_variable(&mut self, name: &str, contents: &[u8]) -> Result<()> {
        // SAFETY: the module is never unloaded.
        let found = unsafe { result::module::get_global(self.module, CString::new(name)?) };
        let (address, size) = found.with_context(|| format!("no variable `{name}`"))?;
        ensure!(contents.len() <= size, "`{name}` has only {size} bytes");
        // SAFETY: the variable has room, as just checked.
        Ok(unsafe { result::memcpy_htod_sync(address, contents) }?)
    }

    fn launch(&mut self, kernel: &str, shape: Shape, arguments: &[&[u8]]) -> Result<Ending> {
        let pointers = arguments.iter().map(|bytes| bytes.as_ptr());
        let mut pointers: Vec<_> = pointers.map(|bytes| bytes.cast_mut().cast()).collect();
        // SAFETY: the module is never unloaded. The driver only reads the arguments, whose number
        // and sizes the interpreter checks against the kernel whenever the same script runs there.
        unsafe {
            result::launch_kernel(
                result::module::get_function(self.module, CString::new(kernel)?)?,
                shape.grid.into(),
                shape.block.into(),
                shape.shared_bytes,
                result::stream::null(),
                &mut pointers,
            )?;
        }
        match self.context.synchronize() {
            Ok(()) => Ok(Ending::Returned),
            // Which of these `trap` gives depends on the architecture.
            Err(DriverError(
                CUresult::CUDA_ERROR_LAUNCH_FAILED | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
            )) => Ok(Ending::Trapped),
            Err(error) => Err(error.into()),
        }
    }
}
