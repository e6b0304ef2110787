//! Runs the `saxpy` kernel on the first CUDA device, and checks its result.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys};
use cudarc::nvrtc::Ptx;

/// What `build.rs` made of the kernel crate.
const PTX: &str = include_str!(env!("KERNEL_PTX"));

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let a = 0.3;
    let x: Vec<f32> = (0..10_000_u16).map(f32::from).collect();
    let y: Vec<f32> = x.iter().map(|x| x.sqrt()).collect();

    let result = saxpy(a, &x, &y)?;
    for (i, found) in result.iter().enumerate() {
        // The GPU rounds as the host does, so the two agree exactly.
        let expected = a * x[i] + y[i];
        ensure!(*found == expected, "y[{i}] is {found}, not {expected}");
    }
    println!("All {} results are right", result.len());
    Ok(())
}

/// Computes `a * x + y` on the GPU.
fn saxpy(a: f32, x: &[f32], y: &[f32]) -> Result<Vec<f32>> {
    assert_eq!(x.len(), y.len());
    // Without this check, cudarc would panic.
    // SAFETY: this loads NVIDIA's driver library, which is made to be loaded at run time.
    let has_driver = unsafe { sys::is_culib_present() };
    ensure!(
        has_driver,
        "no CUDA driver (libcuda.so) was found. The kernel is built, \
         but it needs an NVIDIA GPU and its driver to run"
    );

    let context = CudaContext::new(0).context("cannot open the first CUDA device")?;
    let module = context.load_module(Ptx::from_src(PTX));
    let module = module.context("the driver refused the PTX")?;
    let kernel = module.load_function("saxpy")?;

    let stream = context.default_stream();
    let n = x.len();
    let x = stream.clone_htod(x)?;
    let mut y = stream.clone_htod(y)?;
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&a).arg(&x).arg(&mut y).arg(&n);
    // SAFETY: the arguments match the kernel's parameters, and both buffers hold `n` elements.
    unsafe { launch.launch(LaunchConfig::for_num_elems(n.try_into()?)) }?;
    Ok(stream.clone_dtoh(&y)?)
}
