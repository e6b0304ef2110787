//! Works out the target from the command line and the kernels' attributes.

use crate::error::{Error, Result, Uses};
use crate::host;
use crate::llvm::{Backend, Context, Effort, Function, Machine, Module};
use crate::model::Symbols;
use crate::options::Options;
use crate::settings::{DebugInfo, Settings};
use crate::target::{Arch, PtxVersion, Target};

/// For IR that names none. It is the oldest whose memory model Rust's atomics map onto.
const DEFAULT_ARCH: Arch = Arch::sm(70);

/// The settings, with the lowest PTX version that the architecture and the features allow.
pub(super) fn settle(
    module: &Module<'_>,
    symbols: &Symbols,
    arch: Option<Arch>,
    debug_info: DebugInfo,
    options: &Options,
) -> Result<Settings> {
    let _activity = host::activity("choosing the target");
    let context = module.context;
    let roots = module.functions().filter(|function| symbols.is_root(&function.name()));
    let roots: Vec<_> = roots.map(Function::attributes).collect();

    let recorded = roots.iter().filter_map(|it| it.text("target-cpu")?.parse().ok()).max();
    let arch = arch.or(recorded).unwrap_or(DEFAULT_ARCH);
    check_known(arch, context.backend)?;

    let mut features = Features::default();
    for list in roots.iter().filter_map(|it| it.text("target-features")) {
        features.add(&list);
    }
    let unknown = options.features.iter().flat_map(|list| features.add(list));
    Error::all(unknown.map(|name| Error::UnknownFeature(name.into())).collect::<Vec<_>>())?;
    features.check(arch, context.backend)?;

    let &Options { max_ptx, level, floats, math, panic, .. } = options;
    let target = Target { arch, ptx: lowest_version(arch, context)? };
    let mut settings = Settings { target, max_ptx, level, debug_info, floats, math, panic };
    settings.require(target.ptx, || (arch.to_string(), Uses::default()))?;
    // A `+ptxNN` is only a minimum, because newer versions of rustc send one unasked.
    if let Some(asked) = features.versions.into_iter().max() {
        settings
            .require(asked, || (format!("the feature +{}", asked.feature()), Uses::default()))?;
    }
    Ok(settings)
}

/// rustc lists the implied features too, so only the highest of each sort counts.
#[derive(Default)]
struct Features {
    versions: Vec<PtxVersion>,
    architectures: Vec<Arch>,
}

impl Features {
    /// Applies a list such as `+ptx80,-sm_90`, and returns the entries that it does not know.
    fn add<'l>(&mut self, list: &'l str) -> Vec<&'l str> {
        fn switch<T: PartialEq>(set: &mut Vec<T>, item: T, on: bool) {
            set.retain(|other| *other != item);
            set.extend(on.then_some(item));
        }
        let mut unknown = Vec::new();
        for entry in list.split(',').filter(|entry| !entry.is_empty()) {
            let (name, on) = (entry.trim_start_matches(['+', '-']), !entry.starts_with('-'));
            match (PtxVersion::from_feature(name), name.parse()) {
                (Some(version), _) => switch(&mut self.versions, version, on),
                (_, Ok(arch)) => switch(&mut self.architectures, arch, on),
                _ => unknown.push(entry),
            }
        }
        unknown
    }

    fn check(&self, arch: Arch, backend: &Backend) -> Result<()> {
        if let Some(version) = self.versions.iter().max()
            && !backend.versions.contains(version)
        {
            return Err(Error::UnknownFeature(format!("+{}", version.feature())));
        }
        match self.architectures.iter().max() {
            Some(feature) if !backend.architectures.contains(feature) => {
                Err(Error::UnknownFeature(format!("+{feature}")))
            }
            Some(&feature) if feature > arch => {
                Err(Error::Contradiction { feature: feature.to_string(), arch: arch.to_string() })
            }
            _ => Ok(()),
        }
    }
}

/// LLVM itself would only warn, and write the unknown name into `.target`.
fn check_known(arch: Arch, backend: &Backend) -> Result<()> {
    let known = &backend.architectures;
    if known.contains(&arch) {
        return Ok(());
    }
    let known: Vec<_> = known.iter().map(Arch::to_string).collect();
    let help = format!("LLVM {} knows {}", backend.library.version, known.join(", "));
    Err(Error::UnknownArch { name: arch.to_string(), help })
}

/// The version that LLVM writes for `arch` when it is asked for none.
fn lowest_version(arch: Arch, context: &Context) -> Result<PtxVersion> {
    let failed = |cause: String| Error::llvm(format!("starting a module for {arch}"), cause);
    let machine = Machine::named(context.backend, &arch.to_string(), "", Effort::None);
    let ptx = machine.emit_ptx(&context.empty_module()).map_err(|it| failed(it.to_string()))?;
    let version = ptx.lines().find_map(|line| line.strip_prefix(".version "));
    let version = version.and_then(|version| version.replace('.', "").parse().ok());
    version.map(PtxVersion).ok_or_else(|| failed("it wrote no .version".into()))
}
