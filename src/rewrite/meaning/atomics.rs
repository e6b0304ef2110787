//! The orderings of atomic operations. `ptx/respell.rs` gives them their scope.

use crate::llvm::{Builder, Module, Opcode, Ordering};
use crate::settings::Settings;
use crate::target::Arch;

/// Turns an ordered access into fences around a relaxed one, as PTX's memory model defines it.
///
/// LLVM 20 to 22 drop the ordering of a read-modify-write in silence. They abort on an ordered
/// load or store before sm_70, and on a compiler fence anywhere.
pub(crate) fn spell_out_orderings(module: &Module<'_>, settings: &Settings) {
    let has_orderings = settings.target.arch >= Arch::sm(70);
    for atomic in module.instructions() {
        let Some(ordering) = atomic.ordering() else { continue };
        let (reads, writes) = match atomic.opcode() {
            Opcode::Fence if atomic.is_single_threaded() => {
                atomic.replace_with(Builder::before(module.context, atomic).compiler_fence());
                continue;
            }
            Opcode::AtomicRmw | Opcode::CmpXchg => (true, true),
            Opcode::Load if !has_orderings => (true, false),
            Opcode::Store if !has_orderings => (false, true),
            _ => continue,
        };
        let fence = |before, ordering| {
            let builder = Builder::before(module.context, before);
            if atomic.is_single_threaded() {
                builder.compiler_fence();
            } else {
                builder.fence(ordering, atomic);
            }
        };
        match ordering {
            Ordering::SeqCst => fence(atomic, Ordering::SeqCst),
            Ordering::Release | Ordering::AcqRel if writes => fence(atomic, Ordering::AcqRel),
            _ => {}
        }
        if reads && ordering != Ordering::Release {
            fence(atomic.next().expect("a block ends in a terminator"), Ordering::AcqRel);
        }
        atomic.relax();
    }
}
