//! A kernel that needs `core`.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn divide(x: *mut u32, by: u32) {
    unsafe { *x /= by }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}
