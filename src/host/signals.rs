//! Puts off the signals that end a process, for the moment in which files are staged and renamed.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

const ENDING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The signal that came in the meantime, or 0.
static ARRIVED: AtomicI32 = AtomicI32::new(0);

extern "C" fn remember(signal: c_int) {
    ARRIVED.store(signal, Ordering::SeqCst);
}

/// Runs `action`, and only then lets a signal that came meanwhile have its effect.
pub(crate) fn put_off_signals_during<T>(action: impl FnOnce() -> T) -> T {
    let handler = remember as *const () as libc::sighandler_t;
    // SAFETY: the handler only stores to an atomic.
    let earlier = ENDING.map(|signal| unsafe { libc::signal(signal, handler) });
    let result = action();
    // SAFETY: each signal gets back what it had. Raising signal 0 does nothing.
    unsafe {
        for (signal, disposition) in ENDING.into_iter().zip(earlier) {
            libc::signal(signal, disposition);
        }
        libc::raise(ARRIVED.swap(0, Ordering::SeqCst));
    }
    result
}
