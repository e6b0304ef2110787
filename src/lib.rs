//! A linker for Rust's `nvptx64-nvidia-cuda` target. `docs/architecture.md` is the map.
//!
//! This library serves the binary and its tests. The stable interface is the command line.

mod analysis;
mod check;
mod cli;
mod codegen;
mod error;
mod graph;
mod input;
mod llvm;
mod lower;
mod optimize;
mod options;
mod output;
mod program;
mod ptx;
mod resolve;
mod symbol;
mod target;
mod toolkit;
mod workers;

use std::path::Path;

pub use cli::Command;
pub use error::Error;
pub use options::Options;
pub use output::print;
pub use workers::Workers;

/// Keeps a crash inside LLVM from reaching the user as one.
pub mod guard {
    pub use crate::llvm::guard::{catch_crashes, exit, thread};
}

use error::Result;
use input::Inputs;
use llvm::{Backend, Context};
use lower::Lowering;
use options::Level;
use output::{Linked, Reports};
use target::Arch;

/// Links the inputs, and writes every output or none.
pub fn link(mut options: Options, workers: &Workers) -> Result<()> {
    let inputs = Inputs::open(&options)?;
    output::check_destinations(&options)?;
    let backend = Backend::load(options.libllvm.as_deref(), &optimize::LLVM_OPTIONS)
        .map_err(Error::NoLlvm)?;
    if options.level_is_in_doubt && input::is_optimised(inputs, &Context::new(backend))? {
        options.level = Level::Speed;
    }

    let link_each = |arch| link_for(arch, inputs, &options, backend, workers);
    let modules = match &options.architectures[..] {
        [] => vec![link_each(None)?],
        all => all.iter().copied().map(Some).map(link_each).collect::<Result<_>>()?,
    };
    let fallback = output::fallback_arch(&modules, &options).map(|arch| link_each(Some(arch)));
    output::write(&modules, fallback, &options, workers)
}

/// The phases, for one architecture. With none given, the kernels' bitcode names it.
fn link_for(
    arch: Option<Arch>,
    inputs: &'static Inputs,
    options: &Options,
    backend: &'static Backend,
    workers: &Workers,
) -> Result<Linked> {
    // Never freed: the process is about to end, and freeing a large module takes a while.
    let context = Box::leak(Box::new(Context::new(backend)));

    let mut program = resolve::program(context, inputs, options)?;
    let request = target::Request::new(arch, &program, options)?;
    let lowering = Lowering { options, inputs, arch: request.lowest.arch };
    lowering.before_optimising(&mut program)?;
    let undefined = check::before_optimising(&program, inputs, options)?;
    let reports = Reports::prepare(&program, options);

    optimize::whole_program(&mut program, request.lowest, options);
    lowering.after_inlining(&mut program);
    let target = check::after_optimising(&program, undefined, &request)?;

    let compiler = codegen::Compiler { backend, target, lowering, debug_info: program.debug_info };
    let ir = options.wants_ir().then(|| compiler.final_ir(&program)).transpose()?;
    let ptx = compiler.compile(&program, workers)?;
    check::after_emitting(&ptx, &program, target.arch)?;
    Ok(Linked {
        arch: target.arch,
        debug_info: program.debug_info,
        report: reports.finish(&ptx),
        ir,
        ptx: ptx.text,
    })
}

/// Prints the linker's version, and that of the LLVM it would use.
pub fn print_version(libllvm: Option<&Path>) -> Result<()> {
    let llvm = match Backend::load(libllvm, &[]) {
        Ok(Backend { library, .. }) => {
            format!("LLVM {} ({})", library.version, library.path.display())
        }
        Err(cause) => cause,
    };
    print(&format!("{} {}\n{llvm}\n", env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
}
