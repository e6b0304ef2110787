//! Turns every way in which LLVM can die into one line on stderr and exit status 1.
//!
//! LLVM trusts its input, so damaged bitcode can make it fault, overflow the stack, loop or ask
//! for tens of gigabytes. Nothing can be unwound through it. Exiting on the spot loses nothing,
//! because no output is touched until LLVM is done.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::Instant;
use std::{ptr, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use crate::symbol::demangle_within;

/// LLVM recurses along chains of statics and of expressions. Untouched stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

thread_local! {
    /// What this thread is doing, prepared so that a signal handler need not allocate.
    static ACTIVITY: Cell<*const str> = const { Cell::new("linking") };
    /// Where the fatal error of an [`attempt`] goes.
    static SUPERVISOR: RefCell<Option<Box<dyn FnOnce()>>> = const { RefCell::new(None) };
}

/// A thread that may call LLVM.
pub fn thread() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_SIZE)
}

/// Names what the thread is doing until it is dropped, and then logs how long that took.
#[must_use]
pub(crate) struct Activity {
    description: String,
    outer: *const str,
    start: Instant,
}

/// Starts an activity. The description follows "while", as in "reading a.rlib".
pub(crate) fn activity(description: impl Into<String>) -> Activity {
    let description = description.into();
    let outer = ACTIVITY.replace(description.as_str());
    Activity { description, outer, start: Instant::now() }
}

impl Drop for Activity {
    fn drop(&mut self) {
        ACTIVITY.set(self.outer);
        let elapsed = self.start.elapsed();
        let level = if elapsed.as_micros() < 500 { log::Level::Trace } else { log::Level::Info };
        log::log!(level, "{elapsed:>9.1?} {}", self.description);
    }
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

/// Lowers one of the process's limits until it is dropped.
#[must_use]
pub(crate) struct Cap {
    resource: Resource,
    outer: Rlimit,
}

/// Allows the memory and time that reading `input_size` bytes could need. A damaged count then
/// fails in the allocator, where we hear of it, and does not summon the kernel's out-of-memory
/// killer. A cycle in damaged metadata, which LLVM would follow for ever, ends in `SIGXCPU`.
pub(crate) fn cap_reading(input_size: usize) -> [Cap; 2] {
    let size = input_size as u64;
    let seconds_used = clock_gettime(ClockId::ProcessCPUTime).tv_sec.unsigned_abs();
    [
        Cap::new(Resource::Data, memory_used().unwrap_or(0) + (2 << 30) + 100 * size),
        Cap::new(Resource::Cpu, seconds_used + 10 + 2 * (size >> 20)),
    ]
}

/// As the limit counts it, which is with the whole stack of each abandoned [`attempt`].
fn memory_used() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmData:")?.strip_suffix("kB"))?;
    Some(size.trim().parse::<u64>().ok()? << 10)
}

impl Cap {
    fn new(resource: Resource, cap: u64) -> Self {
        let outer = getrlimit(resource);
        let current = Some(outer.current.map_or(cap, |limit| limit.min(cap)));
        setrlimit(resource, Rlimit { current, ..outer }).expect("a soft limit can be lowered");
        Self { resource, outer }
    }
}

impl Drop for Cap {
    fn drop(&mut self) {
        setrlimit(self.resource, self.outer).expect("a soft limit can be restored");
    }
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

pub(super) fn catch_fatal_errors() {
    // SAFETY: the handler never returns, as LLVM requires.
    unsafe { llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(on_fatal_error)) }
}

extern "C" fn on_signal(signal: c_int) {
    die(match signal {
        libc::SIGSEGV | libc::SIGBUS => "invalid memory access or stack overflow",
        libc::SIGABRT => "it aborted, or ran out of memory",
        libc::SIGXCPU => "it ran out of processor time",
        _ => "illegal instruction",
    })
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    if let Some(tell_supervisor) = SUPERVISOR.take() {
        tell_supervisor();
        sleep_forever();
    }
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    die(&demangle_within(reason.trim_end()))
}

fn die(cause: &str) -> ! {
    static DYING: AtomicBool = AtomicBool::new(false);
    if DYING.swap(true, Ordering::SeqCst) {
        sleep_forever();
    }
    // SAFETY: an `Activity` puts back the outer description before it frees its own.
    let activity = unsafe { &*ACTIVITY.get() };
    let help = "\n  help: if an input is damaged, rebuild it; if not, please report this\n";
    for piece in ["error: LLVM failed while ", activity, ": ", cause, help] {
        let _ = rustix::io::write(rustix::stdio::stderr(), piece.as_bytes());
    }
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
