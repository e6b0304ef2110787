//! Turns every way in which LLVM can die into one line on stderr and exit status 1.
//!
//! LLVM trusts its input, so damaged bitcode can make it fault, overflow the stack, loop or ask
//! for tens of gigabytes. Nothing can be unwound through it. Exiting on the spot loses nothing,
//! because no output is touched until LLVM is done.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::{ptr, thread};

use super::activity;
use crate::names::demangle_within;

/// LLVM recurses along chains of statics and of expressions. Untouched stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

thread_local! {
    /// Where the fatal error of an [`attempt`] goes.
    static SUPERVISOR: RefCell<Option<Box<dyn FnOnce()>>> = const { RefCell::new(None) };
}

/// A thread that may call LLVM.
pub fn thread() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_SIZE)
}

/// Runs `job` on a thread of its own, and gives `None` if LLVM reports a fatal error there. That
/// thread then sleeps until the process exits, since LLVM's handler may not return.
pub(crate) fn attempt<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let report = |sender: Sender<Option<T>>, outcome| sender.send(outcome).unwrap_or_default();
    let spawned = thread().spawn(move || {
        let on_fatal_error = sender.clone();
        SUPERVISOR.set(Some(Box::new(move || report(on_fatal_error, None))));
        report(sender, Some(job()));
    });
    spawned.expect("the system refused to start a thread");
    receiver.recv().ok().flatten()
}

/// Handles the signals of a crash, on the alternate stack that std gives every thread.
pub fn catch_crashes() {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGXCPU};

    // SAFETY: all zeros is a valid `sigaction`, and the handler is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK;
        for signal in [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGXCPU] {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
        // Passing a limit on file size is then an error from `write`, which names the path.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

extern "C" fn on_signal(signal: c_int) {
    die(match signal {
        libc::SIGSEGV | libc::SIGBUS => "invalid memory access or stack overflow",
        libc::SIGABRT => "it aborted, or ran out of memory",
        libc::SIGXCPU => "it ran out of processor time",
        _ => "illegal instruction",
    })
}

/// For LLVM's handler of fatal errors, which may not return.
pub(crate) fn fatal_error(reason: &str) -> ! {
    if let Some(tell_supervisor) = SUPERVISOR.take() {
        tell_supervisor();
        sleep_forever();
    }
    die(&demangle_within(reason.trim_end()))
}

fn die(cause: &str) -> ! {
    static DYING: AtomicBool = AtomicBool::new(false);
    if DYING.swap(true, Ordering::SeqCst) {
        sleep_forever();
    }
    let help = "\n  help: if an input is damaged, rebuild it; if not, please report this\n";
    activity::with_current(|activity| {
        for piece in ["error: LLVM failed while ", activity, ": ", cause, help] {
            let _ = rustix::io::write(rustix::stdio::stderr(), piece.as_bytes());
        }
    });
    exit(1)
}

fn sleep_forever() -> ! {
    loop {
        thread::sleep(std::time::Duration::MAX);
    }
}

/// Ends the process without running LLVM's destructors, which are slow and race with its threads.
pub fn exit(status: u8) -> ! {
    // SAFETY: `_exit` has no precondition.
    unsafe { libc::_exit(status.into()) }
}
