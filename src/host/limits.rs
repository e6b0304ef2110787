//! Limits on the memory and the time that reading the inputs may take.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

const BASE_MEMORY: u64 = 2 << 30;
const MEMORY_PER_BYTE: u64 = 100;
const BASE_SECONDS: u64 = 10;
const SECONDS_PER_MIB: u64 = 2;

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
        Cap::new(Resource::Data, memory_used().unwrap_or(0) + BASE_MEMORY + MEMORY_PER_BYTE * size),
        Cap::new(Resource::Cpu, seconds_used + BASE_SECONDS + SECONDS_PER_MIB * (size >> 20)),
    ]
}

/// As the limit counts it, which is with the whole stack of each abandoned [`attempt`](super::attempt).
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
