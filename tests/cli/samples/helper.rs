#![no_std]

#[inline(never)]
pub fn scramble(x: u32) -> u32 {
    x.wrapping_mul(1_234_567).rotate_left(5)
}
