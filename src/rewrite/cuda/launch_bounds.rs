//! `#[link_section = ".kernel:KEY=VALUE,..."]` on a kernel sets its launch bounds.

use std::ops::RangeInclusive;

use crate::error::{Error, Result};
use crate::model::Program;
use crate::names::demangle;

struct Bound {
    key: &'static str,
    /// What any GPU allows.
    range: RangeInclusive<u32>,
    attribute: &'static str,
    /// LLVM 20 knows only annotations.
    annotation: &'static str,
}

static BOUNDS: [Bound; 3] = [
    Bound {
        key: "max_threads",
        range: 1..=1024,
        attribute: "nvvm.maxntid",
        annotation: "maxntidx",
    },
    Bound { key: "min_blocks", range: 1..=32, attribute: "nvvm.minctasm", annotation: "minctasm" },
    Bound {
        key: "max_registers",
        range: 16..=255,
        attribute: "nvvm.maxnreg",
        annotation: "maxnreg",
    },
];

pub(crate) fn apply(program: &mut Program<'_>) -> Result<()> {
    let (module, mut errors) = (&program.module, Vec::new());
    for global in module.globals().filter(|global| global.as_alias().is_none()) {
        let section = global.section();
        let Some(list) = section.strip_prefix(".kernel:") else { continue };
        let parsed = match global.as_function().filter(|function| function.is_kernel()) {
            Some(kernel) => parse(list).map(|bounds| (kernel, bounds)),
            None => Err("it is not a kernel".into()),
        };
        match parsed {
            Ok((kernel, bounds)) => {
                for (bound, value) in bounds {
                    match module.context.backend.major_version() {
                        20 => module.annotate(kernel, bound.annotation, value),
                        _ => kernel.attributes().set_text(bound.attribute, &value.to_string()),
                    }
                }
            }
            Err(fault) => {
                errors.push(Error::LaunchBounds { kernel: demangle(&global.name()), fault });
            }
        }
    }
    Error::all(errors)
}

fn parse(list: &str) -> Result<Vec<(&'static Bound, u32)>, String> {
    let mut bounds: Vec<(&Bound, u32)> = Vec::new();
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let (key, value) = entry.split_once('=').unwrap_or((entry, ""));
        let (key, value) = (key.trim(), value.trim());
        let bound =
            BOUNDS.iter().find(|bound| bound.key == key).ok_or(format!("unknown key `{key}`"))?;
        if bounds.iter().any(|(earlier, _)| earlier.key == key) {
            return Err(format!("`{key}` is given twice"));
        }
        let (least, most) = (bound.range.start(), bound.range.end());
        let number = value.parse().ok().filter(|number| bound.range.contains(number));
        bounds.push((
            bound,
            number.ok_or(format!("`{key}` is `{value}`, not a number from {least} to {most}"))?,
        ));
    }
    Ok(bounds)
}
