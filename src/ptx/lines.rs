//! The debug info of the pieces, which follows their code.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::piece::{Piece, first_word};

pub(super) fn dwarf(piece: &Piece) -> String {
    let files = piece.files.iter().map(|(number, path)| format!("\t.file\t{number} {path}\n"));
    files.collect::<String>() + &piece.dwarf
}

/// Gives each source file one number throughout, and returns the `.file` directives. A `.loc`
/// keeps its file, line and column: any further fields would refer to DWARF.
pub(super) fn merge_files(pieces: &mut [Piece]) -> String {
    let paths = pieces.iter().flat_map(|piece| &piece.files).map(|(_, path)| path.clone());
    let numbers: BTreeMap<_, _> = BTreeSet::from_iter(paths).into_iter().zip(1..).collect();
    for Piece { items, files, .. } in pieces {
        let renumbered: FxHashMap<_, u32> =
            files.iter().map(|(old, path)| (&**old, numbers[path])).collect();
        for item in items {
            let mut text = String::with_capacity(item.text.len());
            for line in item.text.split_inclusive('\n') {
                let location = line.strip_prefix("\t.loc\t").map(first_word);
                match location.and_then(|(file, rest)| Some((renumbered.get(file)?, rest))) {
                    Some((file, rest)) => {
                        let position = rest.split(',').next().unwrap_or(rest);
                        writeln!(text, "\t.loc\t{file} {position}")
                            .expect("a string takes any text");
                    }
                    None => text += line,
                }
            }
            item.text = text;
        }
    }
    numbers.iter().map(|(path, number)| format!("\t.file\t{number} {path}\n")).collect()
}
