//! Brings in enough of `core` for several of the linker's units, and several of DWARF's.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::fmt::{self, Write};

#[unsafe(no_mangle)]
static mut WRITTEN: usize = 0;

struct Counter;

impl Write for Counter {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        unsafe { WRITTEN += text.len() };
        Ok(())
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn report(quantity: u64, text: &[u8; 8]) {
    let _ = write!(Counter, "{quantity:>8} {:?}", core::str::from_utf8(text));
}
