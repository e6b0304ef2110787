//! A first kernel. `cargo xtask example` builds it.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x, trap};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap only ends the launch, with an error for the host.
    unsafe { trap() }
}

/// Computes `y = a * x + y`.
///
/// # Safety
///
/// `x` and `y` must each hold `n` elements.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn saxpy(a: f32, x: *const f32, y: *mut f32, n: usize) {
    // SAFETY: these only read the registers that say which thread this is.
    let (block, block_size, thread) = unsafe { (_block_idx_x(), _block_dim_x(), _thread_idx_x()) };
    let i = block as usize * block_size as usize + thread as usize;
    if i < n {
        // SAFETY: `i` is in bounds, and no other thread of a one-dimensional launch has it.
        unsafe { *y.add(i) += a * *x.add(i) };
    }
}
