//! Runs launches on one module, in a process of its own: the CUDA driver prints to the stdout of
//! its process, and after a trap it does no more work for that process.

use std::io::{self, Seek};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use ptx_interpreter::Shape;
use tempfile::NamedTempFile;

use crate::launcher::{Ending, Launcher, Machine};
use crate::script::{Argument, Launch};

/// The bytes of each buffer after a launch, in the order of the arguments.
pub(crate) type Buffers = Vec<Vec<u8>>;

pub(crate) struct Outcome {
    pub(crate) launches: Vec<Buffers>,
    pub(crate) printed: String,
}

pub(crate) fn run(machine: Machine, ptx: &Path, launches: &[Launch]) -> Result<Outcome> {
    let (mut request, answer) = (tempfile::tempfile()?, NamedTempFile::new()?);
    borsh::to_writer(&request, launches)?;
    request.rewind()?;
    let mut child = Command::new(env::current_exe()?);
    child.args((machine == Machine::Gpu).then_some("--gpu"));
    child.arg("--replay").arg(ptx).arg(answer.path());
    Ok(Outcome {
        printed: toolbox::stdout(child.stdin(request))?,
        launches: borsh::from_slice(&fs::read(answer)?)?,
    })
}

/// The other side of [`run`].
pub(crate) fn serve(machine: Machine, ptx: &Path, answer: &Path) -> Result<()> {
    let launches: Vec<Launch> = borsh::from_reader(&mut io::stdin())?;
    let mut launcher = machine.load(&fs::read_to_string(ptx)?)?;
    let mut outcomes = Vec::new();
    for launch in &launches {
        let buffers = perform(launch, launcher.as_mut());
        outcomes.push(buffers.with_context(|| format!("kernel `{}`", launch.kernel))?);
    }
    Ok(fs::write(answer, borsh::to_vec(&outcomes)?)?)
}

fn perform(launch: &Launch, launcher: &mut dyn Launcher) -> Result<Buffers> {
    for (name, contents) in &launch.variables {
        launcher.write_variable(name, contents)?;
    }
    let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
    for argument in &launch.arguments {
        arguments.push(match argument {
            Argument::Value(bytes) => bytes.clone(),
            Argument::Buffer(buffer) => {
                let address = launcher.allocate(&buffer.initial)?;
                buffers.push((address, buffer.initial.len()));
                address.to_le_bytes().into()
            }
        });
    }
    let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
    let shape = Shape { grid: launch.grid, block: launch.block, shared_bytes: launch.shared_bytes };
    match (launcher.launch(&launch.kernel, shape, &arguments)?, launch.traps) {
        (Ending::Returned, false) => {
            buffers.into_iter().map(|(address, size)| launcher.read(address, size)).collect()
        }
        (Ending::Trapped, true) => Ok(Vec::new()),
        (Ending::Returned, true) => bail!("it should have trapped"),
        (Ending::Trapped, false) => bail!("it trapped"),
    }
}
