//! Tunes the C library's allocator, which LLVM uses for everything.

const STEP: libc::c_int = 16 << 20;

/// By default a thread's heap grows by a page or so at a time, with a system call for each.
pub fn grow_heap_in_large_steps() {
    // SAFETY: `mallopt` has no precondition.
    unsafe { libc::mallopt(libc::M_TOP_PAD, STEP) };
}
