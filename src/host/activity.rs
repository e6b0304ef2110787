//! What each thread is doing, for the log and for the message of a crash.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

/// Shorter activities are logged only at the level `trace`.
const NOTABLE: Duration = Duration::from_micros(500);

thread_local! {
    /// The innermost is last. With no destructor, a signal handler can read this without allocating.
    static ACTIVITIES: ManuallyDrop<RefCell<Vec<String>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// Names what the thread is doing until it is dropped, and then logs how long that took.
#[must_use]
pub(crate) struct Activity {
    start: Instant,
    /// It belongs to the thread that started it.
    not_send: PhantomData<*const ()>,
}

/// Starts an activity. The description follows "while", as in "reading a.rlib".
pub(crate) fn activity(description: impl Into<String>) -> Activity {
    let description = description.into();
    ACTIVITIES.with(|activities| activities.borrow_mut().push(description));
    Activity { start: Instant::now(), not_send: PhantomData }
}

impl Drop for Activity {
    fn drop(&mut self) {
        let description = ACTIVITIES.with(|activities| activities.borrow_mut().pop());
        let elapsed = self.start.elapsed();
        let level = if elapsed < NOTABLE { log::Level::Trace } else { log::Level::Info };
        log::log!(level, "{elapsed:>9.1?} {}", description.unwrap_or_default());
    }
}

/// Lends out the description of the innermost activity.
pub(super) fn with_current(read: impl FnOnce(&str)) {
    ACTIVITIES.with(|activities| {
        // A signal may come while the list is being changed.
        let activities = activities.try_borrow().ok();
        read(activities.as_ref().and_then(|it| it.last()).map_or("linking", String::as_str));
    });
}
