//! Cubins and fatbins, made by NVIDIA's `ptxas` and `fatbinary`.

use super::Linked;
use super::tool::Tool;
use crate::error::{Result, warn};
use crate::options::{Kind, Options};
use crate::program::DebugInfo;
use crate::target::Arch;
use crate::workers::Workers;

pub(super) fn cubins(
    modules: &[Linked],
    options: &Options,
    workers: &Workers,
) -> Result<Vec<Vec<u8>>> {
    workers.map(modules, |module| cubin(module, options)).into_iter().collect()
}

fn cubin(module: &Linked, options: &Options) -> Result<Vec<u8>> {
    let purpose = if options.wants(Kind::Fatbin) { "--emit=fatbin" } else { "--emit=cubin" };
    let mut ptxas = Tool::find("ptxas", purpose)?;
    let input = ptxas.file(format!("{}.ptx", module.arch), module.ptx.as_bytes())?;
    let mut arguments = vec![format!("--gpu-name={}", module.arch), input];
    match module.debug_info {
        DebugInfo::None => {}
        DebugInfo::Lines => arguments.push("--generate-line-info".into()),
        DebugInfo::Full => arguments.push("--device-debug".into()),
    }
    if options.allow_undefined.allows_any() {
        arguments.push("--compile-only".into());
    }
    ptxas.run(&arguments, "--output-file")
}

/// Code for an architecture with a suffix runs on few GPUs. If the oldest in a fatbin is such a one,
/// the later GPUs need PTX for the same architecture without the suffix.
pub(crate) fn fallback_arch(modules: &[Linked], options: &Options) -> Option<Arch> {
    let oldest = modules.first()?.arch;
    let plain = Arch::sm(oldest.number);
    (options.wants(Kind::Fatbin) && oldest != plain).then_some(plain)
}

/// The kernels may need the instructions that the suffix brings, and then there is no fallback.
/// Only ptxas can tell that for assembly.
pub(super) fn accept_fallback(
    link: Result<Linked>,
    modules: &[Linked],
    options: &Options,
) -> Option<Linked> {
    let accepted = link.and_then(|module| cubin(&module, options).map(|_| module));
    let explain = |cause: &_| {
        let oldest = modules[0].arch;
        warn(&format!(
            "the kernels need {oldest}, so some later GPUs find no code in the fatbin: {cause}"
        ));
    };
    accepted.inspect_err(explain).ok()
}

/// Machine code runs only within its major version, so each architecture's PTX goes in too. The
/// driver of any other GPU compiles the newest PTX that is not too new for it.
pub(super) fn fatbin(
    modules: &[Linked],
    cubins: &[Vec<u8>],
    fallback: Option<&Linked>,
) -> Result<Vec<u8>> {
    let machine_code = modules.iter().zip(cubins).map(|(it, cubin)| ("elf", it.arch, &cubin[..]));
    let ptx = fallback.into_iter().chain(modules).map(|it| ("ptx", it.arch, it.ptx.as_bytes()));

    let mut fatbinary = Tool::find("fatbinary", "--emit=fatbin")?;
    let mut arguments = vec!["--64".into()];
    for (kind, arch, contents) in machine_code.chain(ptx) {
        let file = fatbinary.file(format!("{arch}.{kind}"), contents)?;
        let number = arch.to_string().replace("sm_", "");
        arguments.push(format!("--image3=kind={kind},sm={number},file={file}"));
    }
    fatbinary.run(&arguments, "--create")
}
