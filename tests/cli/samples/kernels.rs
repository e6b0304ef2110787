#![no_std]
#![feature(abi_ptx)]

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn shuffle(x: *mut u32) {
    unsafe { *x = helper::scramble(*x) }
}
