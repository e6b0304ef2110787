//! What LLVM writes without complaint, but ptxas refuses. This reads the finished text, so no pass
//! can bring a fault in behind it.

use rustc_hash::FxHashSet;

use crate::error::{Error, Uses};
use crate::names::demangle;
use crate::ptx::{Item, Piece};
use crate::syntax::Opcode;
use crate::target::Arch;

const FIRST_WITH_CLUSTERS: Arch = Arch::sm(90);

pub(super) fn faults(piece: &Piece, arch: Arch) -> Vec<Error> {
    let functions: FxHashSet<_> =
        piece.items.iter().filter(|it| it.is_function()).map(|it| &it.name).collect();
    let mut errors = Vec::new();
    for item in &piece.items {
        let users = || Uses::new([(item.name.clone(), None)]);
        for function in item.data_words.iter().filter(|word| functions.contains(word)) {
            errors.push(Error::Unsupported {
                what: format!("the address of function `{}` is used as that of data", demangle(function)),
                users: users(),
                help: "PTX can neither read a function's code nor put an offset from it in a static: keep the plain address",
            });
        }
        errors.extend(keyword_fault(item, arch, users));
    }
    errors
}

fn keyword_fault(item: &Item, arch: Arch, users: impl Fn() -> Uses) -> Option<Error> {
    let unsupported = |what: String, help| Some(Error::Unsupported { what, users: users(), help });
    for keyword in &item.keywords {
        let opcode = Opcode(keyword);
        let is_atomic = matches!(opcode.name(), "atom" | "red");
        if opcode.has("shared::cluster") && arch < FIRST_WITH_CLUSTERS {
            let (arch, remedy) = (arch.to_string(), FIRST_WITH_CLUSTERS.to_string());
            return Some(Error::ArchLacks {
                what: "cluster memory".into(),
                arch,
                remedy,
                users: users(),
            });
        } else if (is_atomic || opcode.name() == "st") && opcode.has("const") {
            return unsupported(
                "store to constant memory".into(),
                "only the host can write a `.const` static: drop the link_section to write it from a kernel",
            );
        } else if is_atomic && (opcode.has("local") || opcode.has("param")) {
            return unsupported(
                format!("`{keyword}`, an atomic operation on memory that has none"),
                "use an ordinary load and store there",
            );
        } else if let Some(width) = odd_width(keyword) {
            return unsupported(
                format!("a parameter of {width} bits, which PTX has no type for"),
                "widen it to 8, 16, 32, 64 or 128 bits",
            );
        }
    }
    None
}

/// The width in a directive such as `.u48`, if PTX has no such type.
fn odd_width(keyword: &str) -> Option<u32> {
    let width: u32 = keyword.strip_prefix(".u").or(keyword.strip_prefix(".b"))?.parse().ok()?;
    (width < 8 || !width.is_power_of_two()).then_some(width)
}
