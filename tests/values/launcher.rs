//! What runs a module: the interpreter, or a GPU.

use anyhow::Result;
use ptx_interpreter::{Device, Error, Fault, Shape};

use crate::gpu::Gpu;

/// A loaded module and its device's memory. What kernels print goes to this process's stdout.
pub(crate) trait Launcher {
    fn allocate(&mut self, contents: &[u8]) -> Result<u64>;
    fn read(&mut self, address: u64, size: usize) -> Result<Vec<u8>>;
    fn write_variable(&mut self, name: &str, contents: &[u8]) -> Result<()>;
    fn launch(&mut self, kernel: &str, shape: Shape, arguments: &[&[u8]]) -> Result<Ending>;
}

#[derive(PartialEq)]
pub(crate) enum Ending {
    Returned,
    /// After this, the launcher is of no more use.
    Trapped,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Machine {
    Interpreter,
    Gpu,
}

impl Machine {
    pub(crate) fn load(self, ptx: &str) -> Result<Box<dyn Launcher>> {
        Ok(match self {
            Self::Interpreter => Box::new(Device::load(ptx)?),
            Self::Gpu => Box::new(Gpu::load(ptx)?),
        })
    }
}

impl Launcher for Device {
    fn allocate(&mut self, contents: &[u8]) -> Result<u64> {
        Ok(self.allocate(contents))
    }

    fn read(&mut self, address: u64, size: usize) -> Result<Vec<u8>> {
        Ok(self.read(address, size)?.to_vec())
    }

    fn write_variable(&mut self, name: &str, contents: &[u8]) -> Result<()> {
        Ok(self.write(self.variable(name)?, contents)?)
    }

    fn launch(&mut self, kernel: &str, shape: Shape, arguments: &[&[u8]]) -> Result<Ending> {
        let outcome = self.launch(kernel, shape, arguments);
        print!("{}", self.take_printed());
        match outcome {
            Ok(_) => Ok(Ending::Returned),
            Err(Error::Kernel { fault: Fault::Trap, .. }) => Ok(Ending::Trapped),
            Err(error) => Err(error.into()),
        }
    }
}
