//! Kernels with a unit each, which share a function and use constants and `asm!`. The tests of the
//! cache edit the first one.

#![no_std]
#![feature(abi_ptx, asm_experimental_arch)]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[inline(never)]
fn look_up(table: &[u8], index: u32) -> u32 {
    table[index as usize % table.len()].into()
}

macro_rules! eight_times {
    ($($statement:tt)*) => {
        $($statement)* $($statement)* $($statement)* $($statement)*
        $($statement)* $($statement)* $($statement)* $($statement)*
    };
}

macro_rules! kernel {
    ($name:ident, $($table:expr),*) => {
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(out: *mut u32) {
            let mut value = lane();
            $(value += look_up($table, value);)*
            eight_times!(eight_times!(unsafe {
                value = (value ^ out.read_volatile()).wrapping_mul(value >> 3);
                out.write_volatile(value);
            }););
        }
    };
}

kernel!(first, b"edit this");
kernel!(second, b"two");
kernel!(third, b"three");
kernel!(fourth, b"four");
kernel!(fifth, b"five");

#[inline(always)]
fn lane() -> u32 {
    let lane;
    unsafe { core::arch::asm!("mov.u32 {}, %laneid;", out(reg32) lane) };
    lane
}
