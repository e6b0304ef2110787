//! The project's chores, run as `cargo xtask COMMAND`.

mod setup;

use anyhow::Result;
use clap::Parser;
use toolbox::Package;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Fetch the toolchains, LLVM, clang and the CUDA tools into target/tools
    Setup,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => setup::fetch(Package::all()),
    }
}
