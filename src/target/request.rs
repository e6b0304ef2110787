//! Works out the target from the command line and the kernels' attributes.

use super::{Arch, PtxVersion, Target, known_architectures, known_versions};
use crate::error::{Error, Result, Uses};
use crate::llvm::{Backend, Context, Effort, Function, Machine, guard};
use crate::options::Options;
use crate::program::Program;

/// For IR that names none. It is the oldest whose memory model Rust's atomics map onto.
const DEFAULT_ARCH: Arch = Arch::sm(70);

/// The target, before the module's own needs are known.
pub(crate) struct Request {
    pub(crate) lowest: Target,
    /// `--max-ptx`.
    ceiling: Option<PtxVersion>,
    /// The PTX versions that LLVM knows, oldest first.
    known: Vec<PtxVersion>,
}

impl Request {
    pub(crate) fn new(
        arch: Option<Arch>,
        program: &Program<'_>,
        options: &Options,
    ) -> Result<Self> {
        let _activity = guard::activity("choosing the target");
        let context = program.module.context;
        let roots: Vec<_> = program.root_functions().map(Function::attributes).collect();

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

        let lowest = Target { arch, ptx: lowest_version(arch, context)? };
        let known = known_versions(context.backend);
        let mut request = Self { lowest, ceiling: options.max_ptx, known };
        request.check_ceiling(lowest.ptx, || (arch.to_string(), Uses::default()))?;
        // A `+ptxNN` is only a minimum, because newer versions of rustc send one unasked.
        if let Some(asked) = features.versions.into_iter().max() {
            let need = || (format!("the feature +{}", asked.feature()), Uses::default());
            request.lowest = request.raise(lowest, asked, need)?;
        }
        Ok(request)
    }

    /// `target` with at least the version `needed`. `need` says what needs it, and where.
    pub(crate) fn raise(
        &self,
        target: Target,
        needed: PtxVersion,
        need: impl FnOnce() -> (String, Uses),
    ) -> Result<Target> {
        self.check_ceiling(needed, need)?;
        Ok(Target { ptx: target.ptx.max(needed), ..target })
    }

    /// `target` with a version as near to `wish` as the user and LLVM allow.
    pub(crate) fn raise_if_allowed(&self, target: Target, wish: PtxVersion) -> Target {
        let limit = self.ceiling.map_or(wish, |ceiling| ceiling.min(wish));
        let allowed = self.known.iter().copied().filter(|&version| version <= limit);
        Target { ptx: allowed.fold(target.ptx, PtxVersion::max), ..target }
    }

    fn check_ceiling(
        &self,
        needed: PtxVersion,
        need: impl FnOnce() -> (String, Uses),
    ) -> Result<()> {
        match self.ceiling {
            Some(ceiling) if needed > ceiling => {
                let (what, users) = need();
                let (needed, asked) = (needed.to_string(), ceiling.to_string());
                Err(Error::PtxTooOld { what, needed, asked, users })
            }
            _ => Ok(()),
        }
    }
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
            && !known_versions(backend).contains(version)
        {
            return Err(Error::UnknownFeature(format!("+{}", version.feature())));
        }
        match self.architectures.iter().max() {
            Some(feature) if !known_architectures(backend).contains(feature) => {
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
    let known = known_architectures(backend);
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
    let machine = Machine::new(context.backend, &arch.to_string(), "", Effort::None);
    let ptx = machine.emit_ptx(&context.empty_module()).map_err(|it| failed(it.to_string()))?;
    let version = ptx.lines().find_map(|line| line.strip_prefix(".version "));
    let version = version.and_then(|version| version.replace('.', "").parse().ok());
    version.map(PtxVersion).ok_or_else(|| failed("it wrote no .version".into()))
}
