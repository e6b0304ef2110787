//! Instructions that threads must execute together: barriers, and the warp's `.aligned` ones.
//!
//! rustc optimises as if for a CPU, and so may copy one into both arms of a branch. Threads that
//! take different arms then execute different instructions, which PTX leaves undefined.

mod convergence;
mod copies;
mod unaligned;

pub(crate) use convergence::mark_convergent;
pub(crate) use copies::merge_copies;
pub(crate) use unaligned::choose_unaligned;

use crate::llvm::{Call, Instruction};
use crate::model::{Program, Supplier};
use crate::syntax::{self, Opcode};

/// What an instruction asks of the threads that execute it.
#[derive(Clone, Copy, PartialEq)]
enum Collective {
    /// A block's barrier in its aligned form. From sm_70 it has an unaligned form too.
    Barrier,
    /// From sm_70 it finds the other threads by a number or a mask, whichever copy they execute.
    Matched,
    /// The whole warp must execute this very instruction.
    Aligned,
}

/// The starts of the intrinsics' names, after `llvm.nvvm.`. The first that fits decides.
const INTRINSICS: [(&str, Collective); 20] = [
    ("barrier.sync", Collective::Matched),
    ("barrier.cta.sync.all", Collective::Matched),
    ("barrier.cta.sync.count", Collective::Matched),
    ("bar.warp.", Collective::Matched),
    ("shfl.", Collective::Matched),
    ("vote.", Collective::Matched),
    ("barrier", Collective::Barrier),
    ("bar.", Collective::Barrier),
    ("ldmatrix.", Collective::Aligned),
    ("stmatrix.", Collective::Aligned),
    ("movmatrix.", Collective::Aligned),
    ("mma.", Collective::Aligned),
    ("wmma.", Collective::Aligned),
    ("wgmma.", Collective::Aligned),
    ("setmaxnreg.", Collective::Aligned),
    ("tcgen05.alloc", Collective::Aligned),
    ("tcgen05.dealloc", Collective::Aligned),
    ("tcgen05.ld", Collective::Aligned),
    ("tcgen05.st", Collective::Aligned),
    ("tcgen05.wait", Collective::Aligned),
];

impl Collective {
    fn of_intrinsic(name: &str) -> Option<Self> {
        let name = name.strip_prefix("llvm.nvvm.")?;
        INTRINSICS.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, kind)| kind)
    }

    fn of_opcode(opcode: Opcode<'_>) -> Option<Self> {
        match opcode.name() {
            _ if opcode.is_aligned_barrier() => Some(Self::Barrier),
            "bar" | "barrier" | "shfl" | "vote" => Some(Self::Matched),
            _ => opcode.has("aligned").then_some(Self::Aligned),
        }
    }
}

/// The intrinsics, the `asm!` blocks and the calls into `global_asm!` that hold a collective of a
/// wanted kind. We do not follow calls within `global_asm!`, so all of it counts as one routine.
fn find<'c>(program: &Program<'c>, is_wanted: impl Fn(Collective) -> bool) -> Vec<Instruction<'c>> {
    let holds_one =
        |ptx: &str| syntax::opcodes(ptx).filter_map(Collective::of_opcode).any(&is_wanted);
    let assembly_holds_one = holds_one(program.symbols.assembly.text());
    let is_collective =
        |call: &Call| match (call.callee().as_inline_asm(), call.callee().as_function()) {
            (Some(asm), _) => holds_one(&asm.template()),
            (_, Some(callee)) if callee.is_intrinsic() => {
                Collective::of_intrinsic(&callee.name()).is_some_and(&is_wanted)
            }
            (_, Some(callee)) => {
                assembly_holds_one && program.symbols.supplier(*callee) == Supplier::Assembly
            }
            _ => false,
        };
    program.module.calls().filter(is_collective).map(|call| *call).collect()
}
