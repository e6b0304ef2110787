//! The time and memory that the workloads' links take.

use anyhow::Result;

use super::Baseline;
use super::capture::Link;
use super::linker::Linker;
use super::measure::{Cost, Job, median_costs};
use super::table::{Cell, Row, Table};

pub(super) fn release(
    links: &[Link],
    ours: &Linker,
    other: Option<&Linker>,
    against: &[Baseline],
    runs: usize,
) -> Result<()> {
    let mut baselines = Vec::from_iter(other.map(|_| "other"));
    baselines.extend(against.iter().map(|baseline| baseline.name()));
    compare("Release", links, &["ours"], &baselines, runs, |link| {
        let baselines = against.iter().map(|baseline| baseline.job(link));
        [ours].into_iter().chain(other).map(|it| Ok(it.job(link))).chain(baselines).collect()
    })
}

/// The stock linker always strips debug info, so ours runs both ways.
pub(super) fn dev(links: &[Link], ours: &Linker, runs: usize) -> Result<()> {
    compare("Dev", links, &["ours", "stripped"], &["stock"], runs, |link| {
        let stripped = ours.with("--strip-debug");
        Ok(vec![ours.job(link), stripped.job(link), Baseline::Stock.job(link)?])
    })
}

/// Prints a table of time and one of memory. `jobs` gives ours first, then the baselines.
fn compare(
    profile: &str,
    links: &[Link],
    ours: &[&str],
    baselines: &[&str],
    runs: usize,
    jobs: impl Fn(&Link) -> Result<Vec<Job>>,
) -> Result<()> {
    let mut time = Table::new(format!("{profile} links: wall time"));
    let mut memory = Table::new(format!("{profile} links: peak memory"));
    for link in links {
        eprintln!("Timing {}", link.name);
        let costs = median_costs(&jobs(link)?, runs)?;
        let row = |cell: fn(&Cost) -> Cell| {
            let names = ours.iter().chain(baselines).map(|&name| name.to_owned());
            with_ratios(names.zip(costs.iter().map(cell)).collect(), ours.len())
        };
        time.push(&link.name, row(|cost| Cell::Seconds(cost.time)));
        memory.push(&link.name, row(|cost| Cell::Kibibytes(cost.peak_kib)));
    }
    println!("{time}\n{memory}");
    Ok(())
}

/// Appends each baseline divided by each of the first `ours` cells.
fn with_ratios(mut row: Row, ours: usize) -> Row {
    let (ours, baselines) = row.split_at(ours);
    let mut ratios = Row::new();
    for (baseline, theirs) in baselines {
        for (name, cell) in ours {
            ratios.push((format!("{baseline} / {name}"), theirs.over(*cell)));
        }
    }
    row.extend(ratios);
    row
}
