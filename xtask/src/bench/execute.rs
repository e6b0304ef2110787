//! Runs every kernel of a workload in the interpreter, on fixed inputs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use ptx_interpreter::{Device, Shape};

/// Large enough for any launch below.
const BUFFER_BYTES: usize = 32 << 10;

/// The PTX instructions that all threads of all the workload's launches execute.
pub(super) fn instructions_executed(workload: &str, ptx: &Path) -> Result<u64> {
    let mut gpu = Gpu { device: Device::load(&fs::read_to_string(ptx)?)?, executed: 0 };
    match workload {
        "saxpy" => saxpy(&mut gpu),
        "pathtrace" => pathtrace(&mut gpu),
        "nbody" => nbody(&mut gpu),
        "many_kernels" => many_kernels(&mut gpu),
        "hashes" => hashes(&mut gpu),
        "ed25519" => ed25519(&mut gpu),
        "fmt_alloc" => fmt_alloc(&mut gpu),
        _ => bail!("no launches are written for {workload}"),
    }?;
    Ok(gpu.executed)
}

struct Gpu {
    device: Device,
    executed: u64,
}

/// The bytes of a kernel's argument.
type Argument = Vec<u8>;

impl Gpu {
    fn launch(&mut self, kernel: &str, shape: Shape, arguments: &[&Argument]) -> Result<()> {
        let arguments: Vec<&[u8]> = arguments.iter().map(|bytes| bytes.as_slice()).collect();
        let executed = self.device.launch(kernel, shape, &arguments);
        self.executed += executed.with_context(|| format!("in kernel `{kernel}`"))?;
        Ok(())
    }

    fn buffer(&mut self, contents: impl IntoIterator<Item = u8>) -> Argument {
        let contents: Vec<u8> = contents.into_iter().take(BUFFER_BYTES).collect();
        self.device.allocate(&contents).to_le_bytes().into()
    }

    fn zeros(&mut self) -> Argument {
        self.buffer([0; BUFFER_BYTES])
    }

    fn numbers(&mut self, element: &str) -> Argument {
        self.buffer((0..).flat_map(|i| number(element, i)))
    }
}

/// The `i`th of a scrambled sequence of numbers, of the Rust type named `element`. None is zero,
/// and floats lie below one.
fn number(element: &str, i: u64) -> Argument {
    let n = 1 + (i * i * 37 + i * 11 + 5) % 97;
    match element {
        "f32" => (n as f32 / 100.0).to_le_bytes().into(),
        "f64" => (n as f64 / 100.0).to_le_bytes().into(),
        "i8" | "u8" => n.to_le_bytes()[..1].into(),
        "i16" | "u16" => n.to_le_bytes()[..2].into(),
        "i32" | "u32" => n.to_le_bytes()[..4].into(),
        _ => n.to_le_bytes().into(),
    }
}

fn usize(n: u64) -> Argument {
    n.to_le_bytes().into()
}

fn u32(n: u32) -> Argument {
    n.to_le_bytes().into()
}

fn threads(count: u32) -> Shape {
    Shape::linear(1, count)
}

fn square(side: u32) -> Shape {
    Shape { block: [side, side, 1], ..threads(1) }
}

fn saxpy(gpu: &mut Gpu) -> Result<()> {
    let (x, y) = (gpu.numbers("f32"), gpu.numbers("f32"));
    gpu.launch("saxpy", threads(256), &[&number("f32", 0), &x, &y, &usize(256)])
}

fn pathtrace(gpu: &mut Gpu) -> Result<()> {
    let eye_target_and_angle = [0.0f32, 1.5, 5.0, 0.0, 0.5, 0.0, 0.9];
    let camera = eye_target_and_angle.map(f32::to_le_bytes).concat();
    let (film, image, side) = (gpu.zeros(), gpu.zeros(), usize(16));
    gpu.launch("render", square(16), &[&camera, &film, &side, &side, &u32(4), &u32(0)])?;
    gpu.launch("develop", threads(256), &[&film, &image, &usize(256), &number("f32", 1)])
}

fn nbody(gpu: &mut Gpu) -> Result<()> {
    for t in ["f32", "f64"] {
        let (orbits, bodies, out) = (gpu.numbers(t), gpu.zeros(), gpu.zeros());
        let (n, small) = (usize(32), number(t, 0));
        gpu.launch(&format!("place_{t}"), threads(32), &[&orbits, &bodies, &n])?;
        gpu.launch(&format!("step_{t}"), threads(32), &[&bodies, &out, &n, &small, &small])?;
        gpu.launch(&format!("tides_{t}"), threads(32), &[&bodies, &out, &n])?;
    }
    Ok(())
}

fn many_kernels(gpu: &mut Gpu) -> Result<()> {
    for t in ["f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"] {
        let (x, y, out) = (&gpu.numbers(t), &gpu.numbers(t), &gpu.numbers(t));
        let (low, high) = (&number(t, 0), &number(t, 1));
        let (n, side, depth) = (&usize(1024), &usize(16), &usize(40));
        let (line, tile) = (threads(256), square(16));
        let launches: [(&[&str], Shape, &[&Argument]); 9] = [
            (&["prefix_sum", "prefix_max", "sort"], line, &[out, n]),
            (&["axpy"], line, &[low, x, out, n]),
            (&["clamp"], line, &[out, low, high, n]),
            (&["divide", "dot"], line, &[x, y, out, n]),
            (&["sum", "product", "minimum", "maximum"], line, &[x, out, n]),
            (&["convolve3", "convolve9"], line, &[x, y, out, n]),
            (&["matvec"], line, &[x, y, out, depth, depth]),
            (&["blur3x3", "blur5x5", "median3x3", "transpose"], tile, &[x, out, side, side]),
            (&["matmul", "min_plus"], tile, &[x, y, out, side, side, depth]),
        ];
        for (kernels, shape, arguments) in launches {
            for kernel in kernels {
                gpu.launch(&format!("{kernel}_{t}"), shape, arguments)?;
            }
        }
    }
    Ok(())
}

fn hashes(gpu: &mut Gpu) -> Result<()> {
    let (bytes, out, count) = (gpu.numbers("u8"), gpu.zeros(), usize(4));
    for hash in ["sha256", "sha512", "sha3_256", "keccak256", "blake2b", "blake2s", "blake3"] {
        gpu.launch(&format!("{hash}_batch"), threads(4), &[&bytes, &usize(1500), &count, &out])?;
    }
    gpu.launch("sha256d_search", threads(16), &[&bytes, &u32(0), &u32(2), &out])?;
    gpu.launch("merkle_level", threads(4), &[&bytes, &out, &count])
}

fn ed25519(gpu: &mut Gpu) -> Result<()> {
    let (keys, out, found, one) = (gpu.numbers("u8"), gpu.zeros(), gpu.zeros(), usize(1));
    let prefix = gpu.buffer(*b"A");
    gpu.launch("derive_keys", threads(1), &[&keys, &out, &one])?;
    gpu.launch(
        "vanity_search",
        threads(1),
        &[&keys, &u32(2), &prefix, &one, &found, &out, &u32(2)],
    )?;
    gpu.launch("x25519", threads(1), &[&keys, &keys, &out, &one])
}

fn fmt_alloc(gpu: &mut Gpu) -> Result<()> {
    let text = gpu.buffer("The cat saw the dog and THE bird saw a cat ".bytes().cycle());
    let (samples, indices, out) = (gpu.numbers("f32"), gpu.numbers("u32"), gpu.zeros());
    let (width, rows) = (usize(100), usize(4));
    gpu.launch("word_counts", threads(4), &[&text, &width, &rows])?;
    gpu.launch("summarise", threads(4), &[&samples, &width, &rows, &out])?;
    gpu.launch("checked_gather", threads(256), &[&indices, &width, &indices, &out, &usize(256)])
}
