//! Makes kernels quicker or smaller.

pub(crate) mod copies;
pub(crate) mod dispatch;
pub(crate) mod panics;
pub(crate) mod size;
