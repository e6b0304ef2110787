//! Many sorts of bitcode record in few bytes, and nothing from another crate.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU32, Ordering};

#[unsafe(link_section = ".shared")]
static mut TILE: MaybeUninit<[f32; 32]> = MaybeUninit::uninit();
#[unsafe(no_mangle)]
static CALLS: AtomicU32 = AtomicU32::new(7);
static STEPS: [(fn(f32) -> f32, &[u8; 2]); 2] = [(|x| x * 0.5, b"ab"), (|x| x + 3.0, b"cd")];

#[repr(C)]
pub struct Job {
    count: u32,
    scale: f64,
}

#[inline(never)]
fn weight(kind: u32, job: &Job) -> f32 {
    match kind {
        0 => job.scale as f32,
        3 => 1.0 / job.count as f32,
        9 => -2.5,
        _ => kind as f32,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn blend(job: Job, out: *mut f32) {
    unsafe {
        let (lane, tile) = (nvptx::_thread_idx_x() as usize & 31, (&raw mut TILE).cast::<f32>());
        *tile.add(lane) = weight(CALLS.fetch_add(1, Ordering::Relaxed), &job);
        nvptx::_syncthreads();
        for index in 0..job.count as usize {
            let (step, label) = STEPS[index & 1];
            *out.add(index) = step(*tile.add(index & 31)) + f32::from(label[lane & 1]);
        }
    }
}
