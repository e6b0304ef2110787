//! Cubins and fatbins, made by NVIDIA's `ptxas` and `fatbinary`.

use std::fs;
use std::process::Command;

use super::Linked;
use super::files::unwritable;
use crate::error::{Error, Result};
use crate::options::{Kind, Options};
use crate::program::DebugInfo;
use crate::symbol::demangle_within;
use crate::toolkit;
use crate::workers::Workers;

pub(super) fn cubins(
    modules: &[Linked],
    options: &Options,
    workers: &Workers,
) -> Result<Vec<Vec<u8>>> {
    let purpose = if options.wants(Kind::Fatbin) { "--emit=fatbin" } else { "--emit=cubin" };
    let assemble = |module: &Linked| {
        let name = format!("{}.ptx", module.arch);
        let mut arguments = vec![
            format!("--gpu-name={}", module.arch),
            format!("--output-file={OUTPUT}"),
            name.clone(),
        ];
        match module.debug_info {
            DebugInfo::None => {}
            DebugInfo::Lines => arguments.push("--generate-line-info".into()),
            DebugInfo::Full => arguments.push("--device-debug".into()),
        }
        if options.allow_undefined.allows_any() {
            arguments.push("--compile-only".into());
        }
        run("ptxas", purpose, &arguments, &[(name, module.ptx.as_bytes())])
    };
    workers.map(modules, assemble).into_iter().collect()
}

/// Machine code for every architecture, and the newest one's PTX for the GPUs that come later.
pub(super) fn fatbin(modules: &[Linked], cubins: &[Vec<u8>]) -> Result<Vec<u8>> {
    let images = modules.iter().zip(cubins).map(|(module, cubin)| ("elf", module.arch, &cubin[..]));
    let images =
        images.chain(modules.last().map(|newest| ("ptx", newest.arch, newest.ptx.as_bytes())));
    let (mut arguments, mut files) =
        (vec!["--64".into(), format!("--create={OUTPUT}")], Vec::new());
    for (kind, arch, contents) in images {
        let name = format!("{arch}.{kind}");
        arguments.push(format!(
            "--image3=kind={kind},sm={},file={name}",
            arch.to_string().trim_start_matches("sm_")
        ));
        files.push((name, contents));
    }
    run("fatbinary", "--emit=fatbin", &arguments, &files)
}

const OUTPUT: &str = "output";

/// Runs a tool on `files` in a scratch folder, and returns its [`OUTPUT`]. The names are relative,
/// because the tools record them.
fn run(
    tool: &'static str,
    purpose: &'static str,
    arguments: &[String],
    files: &[(String, &[u8])],
) -> Result<Vec<u8>> {
    let tool = toolkit::program(tool).ok_or(Error::NoTool { tool, purpose })?;
    let failed = |message: String| Error::Tool { tool: tool.clone(), message };
    let folder = tempfile::tempdir().map_err(unwritable(&std::env::temp_dir()))?;
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::write(&path, contents).map_err(unwritable(&path))?;
    }
    let start = |tool| Command::new(tool).args(arguments).current_dir(&folder).output();
    let outcome =
        std::path::absolute(&tool).and_then(start).map_err(|cause| failed(cause.to_string()))?;
    if !outcome.status.success() {
        let printed =
            demangle_within(&String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()));
        return Err(failed(format!(
            "{}\n  {}",
            outcome.status,
            printed.trim_end().replace('\n', "\n  ")
        )));
    }
    fs::read(folder.path().join(OUTPUT)).map_err(|cause| failed(cause.to_string()))
}
