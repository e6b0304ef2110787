//! The ways to get from a link's inputs to PTX: ours, and the three baselines.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::capture::Link;
use super::measure::{Job, Step};
use super::{Baseline, TOOLCHAIN};

/// `rust-ptx-linker`, with options that follow rustc's.
#[derive(Clone)]
pub(super) struct Linker {
    program: PathBuf,
    options: Vec<OsString>,
    /// Keeps its output apart from other linkers'.
    label: String,
}

impl Linker {
    pub(super) fn ours(program: PathBuf) -> Self {
        Self { program, options: Vec::new(), label: "ours".into() }
    }

    pub(super) fn other(program: PathBuf) -> Self {
        Self { label: "other".into(), ..Self::ours(program) }
    }

    pub(super) fn with(&self, option: &str) -> Self {
        let mut linker = self.clone();
        linker.options.push(option.into());
        linker.label += option;
        linker
    }

    pub(super) fn with_cache(&self, folder: &Path) -> Self {
        let mut linker = self.with("--cache");
        linker.options.push(folder.into());
        linker
    }

    pub(super) fn job(&self, link: &Link) -> Job {
        let ptx = link.dir.join(format!("{}.ptx", self.label));
        let step = Step::new(&self.program).args(&link.command_line);
        Job { steps: vec![step.args(&self.options).output(&ptx)], ptx }
    }
}

impl Baseline {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Stock => "stock",
            Self::Scripted => "scripted",
            Self::Bare => "bare",
        }
    }

    pub(super) fn job(self, link: &Link) -> Result<Job> {
        match self {
            Self::Stock => stock(link),
            Self::Scripted => scripted(link),
            Self::Bare => bare(link),
        }
    }
}

/// The output is named after the inputs' contents, so that a later run can use it again.
fn stock(link: &Link) -> Result<Job> {
    let arguments = link.arguments()?;
    let mut hasher = DefaultHasher::new();
    for input in &arguments.inputs {
        fs::read(input)?.hash(&mut hasher);
    }
    let ptx = link.dir.join(format!("stock-{:x}.ptx", hasher.finish()));
    let step = Step::new(TOOLCHAIN.stock_linker()?).args(&link.command_line);
    Ok(Job { steps: vec![step.output(&ptx)], ptx })
}

fn scripted(link: &Link) -> Result<Job> {
    let (optimised, ptx) = (link.dir.join("scripted.bc"), link.dir.join("scripted.ptx"));
    let passes = "internalize,globaldce,default<O3>";
    let mut steps = merge_then_opt(link, passes, &optimised)?;
    steps.push(llc(link, &optimised, &ptx)?);
    Ok(Job { steps, ptx })
}

fn bare(link: &Link) -> Result<Job> {
    let pruned = link.dir.join("pruned.bc");
    for step in merge_then_opt(link, "internalize,globaldce", &pruned)? {
        step.measure()?;
    }
    let (optimised, ptx) = (link.dir.join("bare.bc"), link.dir.join("bare.ptx"));
    let steps = vec![opt("default<O3>", &pruned, &optimised)?, llc(link, &optimised, &ptx)?];
    Ok(Job { steps, ptx })
}

fn merge_then_opt(link: &Link, passes: &str, output: &Path) -> Result<Vec<Step>> {
    let arguments = link.arguments()?;
    let merged = link.dir.join("merged.bc");
    let merge = llvm_tool("llvm-link")?.args(["--ignore-non-bitcode"]);
    let exports = arguments.export_symbol.join(",");
    let exports = format!("--internalize-public-api-list={exports}");
    Ok(vec![
        merge.args(&arguments.inputs).output(&merged),
        opt(passes, &merged, output)?.args(["--strip-debug", &exports]),
    ])
}

fn opt(passes: &str, input: &Path, output: &Path) -> Result<Step> {
    let opt = llvm_tool("opt")?.args([format!("-passes={passes}")]);
    Ok(opt.args([input]).output(output))
}

fn llc(link: &Link, input: &Path, output: &Path) -> Result<Step> {
    let cpu = OsString::from(format!("-mcpu={}", link.arguments()?.target_cpu));
    Ok(llvm_tool("llc")?.args([cpu, input.into()]).output(output))
}

fn llvm_tool(name: &str) -> Result<Step> {
    Ok(Step::new(TOOLCHAIN.llvm_tool(name)?))
}
