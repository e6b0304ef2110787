//! What a link costs after an edit, with `--cache`, and what bounds that.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use toolbox::{KernelCrate, Passes, Profile, fresh_dir, run, workspace_root};

use super::bench_dir;
use super::capture::Link;
use super::linker::Linker;
use super::measure::median;
use super::table::{Cell, Table};

/// A change to the `lib.rs` of a workload.
struct Edit {
    workload: &'static str,
    /// Appended in both builds.
    addition: &'static str,
    before: &'static str,
    after: &'static str,
}

const EDITS: [Edit; 2] = [
    // Of the ten instances of `axpy`, only that for `f32` changes.
    Edit {
        workload: "many_kernels",
        addition: "",
        before: "map(y, n, |i| a *",
        after: r#"map(y, n - const { matches!(stringify!($t).as_bytes(), b"f32") as usize }, |i| a *"#,
    },
    Edit {
        workload: "ed25519",
        addition: r#"#[unsafe(no_mangle)] extern "ptx-kernel" fn small(x: &mut u32) { *x += 1 }"#,
        before: "*x += 1 }",
        after: "*x = *x * 3 + grid::index() as u32 }",
    },
];

pub(super) fn after_edits(ours: &Linker, passes: Passes, runs: usize) -> Result<()> {
    let mut table = Table::new("Relinks: wall time");
    let cache = bench_dir().join("cache");
    let cached = ours.with_cache(&cache);
    for edit in EDITS {
        let [before, after] = build_both(&edit, passes)?;
        let jobs = [ours.job(&before), cached.job(&before), ours.job(&after), cached.job(&after)];
        let mut costs = [const { Vec::new() }; 4];
        for _ in 0..runs {
            fresh_dir(&cache)?;
            for (job, costs) in jobs.iter().zip(&mut costs) {
                costs.push(job.run()?);
            }
        }
        let [first, cold, edited, warm] = jobs.map(|job| fs::read(job.ptx).ok());
        ensure!(first != edited, "the edit changed nothing");
        ensure!(cold == first && warm == edited, "the cache changed the output");

        let [first, cold, edited, warm] = costs.map(|costs| Cell::Seconds(median(costs).time));
        let row = [
            ("no cache", edited),
            ("after the edit", warm),
            ("no cache / after the edit", edited.over(warm)),
            ("cold cache / no cache", cold.over(first)),
        ];
        table.push(edit.workload, row.map(|(heading, cell)| (heading.to_owned(), cell)).into());
    }
    println!("{table}");
    Ok(())
}

/// Builds a copy of the workload twice in one place, as its author would.
fn build_both(edit: &Edit, passes: Passes) -> Result<[Link; 2]> {
    let workspace = bench_dir().join("edited");
    fresh_dir(&workspace)?;
    run(Command::new("cp")
        .arg("-RT")
        .arg(workspace_root().join("fixtures/workloads"))
        .arg(&workspace))?;
    let path = workspace.join(edit.workload).join("src/lib.rs");
    let source = fs::read_to_string(&path)? + edit.addition;
    let krate = KernelCrate { workspace, package: edit.workload };
    let build = |source: &str, folder| {
        fs::write(&path, source)?;
        Link::capture(&krate, Profile::Release, passes, folder)
    };
    Ok([build(&source, "before")?, build(&source.replace(edit.before, edit.after), "after")?])
}

/// On one thread, all of a link but the compilation of its units is what more threads cannot shorten.
pub(super) fn serial_shares(links: &[Link], ours: &Linker, runs: usize) -> Result<()> {
    let units = Regex::new(r"([\d.]+)(µs|ms|s) compiling the units")?;
    let mut table = Table::new("The share of a link that only one thread can do");
    for link in links {
        let (job, mut shares) = (ours.with("--threads=1").job(link), Vec::new());
        for _ in 0..runs {
            let (whole, log) = job.steps[0].log()?;
            let (_, [number, unit]) =
                units.captures(&log).context("the log has no units")?.extract();
            let scale = match unit {
                "µs" => 1e-6,
                "ms" => 1e-3,
                _ => 1.0,
            };
            shares.push(1.0 - number.parse::<f64>()? * scale / whole.as_secs_f64());
        }
        shares.sort_by(f64::total_cmp);
        table.push(&link.name, vec![("share".into(), Cell::Share(shares[runs / 2]))]);
    }
    println!("{table}");
    Ok(())
}
