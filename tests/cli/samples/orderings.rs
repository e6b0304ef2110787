//! One kernel for each atomic operation with each of its orderings, named `OPERATION_ORDERING`.

#![no_std]
#![feature(abi_ptx)]

use core::sync::atomic::Ordering::*;
use core::sync::atomic::{AtomicU8, AtomicU32, fence};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

macro_rules! kernels {
    ($name:ident: $type:ty, [$($ordering:ident)*], $operation:expr) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_", stringify!($ordering)))]
            extern "ptx-kernel" fn kernel(cell: &$type, out: &mut u32) {
                let operation: fn(&$type, _) -> u32 = $operation;
                *out = operation(cell, $ordering);
            }
        };
    )*};
}

kernels!(load: AtomicU32, [Relaxed Acquire SeqCst], |cell, ordering| cell.load(ordering));
kernels!(store: AtomicU32, [Relaxed Release SeqCst], |cell, ordering| {
    cell.store(1, ordering);
    0
});
kernels!(fence: AtomicU32, [Acquire Release AcqRel SeqCst], |_, ordering| {
    fence(ordering);
    0
});
kernels!(add: AtomicU32, [Relaxed Acquire Release AcqRel SeqCst], |cell, ordering| {
    cell.fetch_add(1, ordering)
});
kernels!(swap: AtomicU32, [Relaxed Acquire Release AcqRel SeqCst], |cell, ordering| {
    cell.swap(1, ordering)
});
// PTX has no such operation on a byte, so it is a loop around a comparison.
kernels!(byte: AtomicU8, [Relaxed Acquire Release AcqRel SeqCst], |cell, ordering| {
    cell.fetch_nand(3, ordering).into()
});
kernels!(exchange: AtomicU32, [Relaxed Acquire Release AcqRel SeqCst], |cell, ordering| {
    cell.compare_exchange(1, 2, ordering, Relaxed).unwrap_or(7)
});
kernels!(failure: AtomicU32, [Relaxed Acquire SeqCst], |cell, ordering| {
    cell.compare_exchange(1, 2, Relaxed, ordering).unwrap_or(7)
});
