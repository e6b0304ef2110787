//! Keeps IR that LLVM's back end gets wrong away from it.
//!
//! Each file names its fault and the LLVM versions that have it, so that it can be deleted once
//! those are gone. The optimiser would undo most of them, so they run after it.

mod bit_fields;
mod byte_comparisons;
mod byte_vectors;
mod float_extensions;
mod half_overflow;
mod image_handles;
mod made_up_pointers;
mod narrow_indexes;
mod odd_statics;
mod shifts;
mod sign_bits;
mod vector_parameters;
mod wide_copies;
mod word_pairs;
mod wrapping_indexes;
mod zero_selects;

pub(super) use half_overflow::keep_half_overflow;
pub(super) use made_up_pointers::hide_made_up_pointers;
pub(super) use wide_copies::move_huge_values;

use crate::llvm::{Module, Opcode};
use crate::options::Level;
use crate::target::Arch;

pub(super) fn apply(module: &Module<'_>, arch: Arch, level: Level) {
    // These two come first, since the others may then meet the lanes as scalars.
    word_pairs::split(module, arch);
    byte_vectors::hide_first_bytes(module);
    vector_parameters::pass_as_integers(module);
    for instruction in module.instructions() {
        match instruction.opcode() {
            Opcode::ShiftLeft | Opcode::ShiftRight => shifts::protect(module, instruction),
            Opcode::And | Opcode::SignedShiftRight => bit_fields::hide(module, instruction),
            Opcode::FloatExtend => float_extensions::split(module, instruction),
            Opcode::Load => wide_copies::keep_load_in_place(module, instruction),
            Opcode::ICmp | Opcode::Call => byte_comparisons::make_unsigned(module, instruction),
            // An unoptimised link does not run the passes that are at fault.
            Opcode::ElementPointer if level != Level::None => {
                wrapping_indexes::protect(instruction);
                narrow_indexes::hide(module, instruction);
            }
            _ => {}
        }
    }
    sign_bits::use_integers(module);
    // The step before would take the casts of this one for a look at the bits.
    zero_selects::choose_bits(module);
    image_handles::pass_as_parameters(module);
    odd_statics::spell_as_bytes(module);
}
