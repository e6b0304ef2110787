//! Checks a range of seeds on several threads, and keeps what fails.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fmt, fs, thread};

use anyhow::Result;
use toolbox::fresh_dir;

use crate::case::{Case, Failure, FailureKind};

pub struct Campaign {
    pub linker: PathBuf,
    /// Each failure gets a folder in here, named after its seed.
    pub failures_dir: PathBuf,
    pub shrink: bool,
}

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: BTreeMap<FailureKind, Vec<u64>>,
}

impl Campaign {
    /// Checks every seed, and reports each failure as soon as its folder is complete.
    pub fn run(
        &self,
        seeds: Range<u64>,
        threads: usize,
        report: impl Fn(u64, FailureKind) + Sync,
    ) -> Result<Tally> {
        let seeds = Mutex::new(seeds);
        let next_seed = || seeds.lock().expect("no thread panics with the lock").next();
        let tally = Mutex::new(Tally::default());
        let work = || -> Result<()> {
            while let Some(seed) = next_seed() {
                let failure = self.check(seed)?;
                let mut tally = tally.lock().expect("no thread panics with the lock");
                match failure {
                    Some(Failure { kind, .. }) => {
                        report(seed, kind);
                        tally.failed.entry(kind).or_default().push(seed);
                    }
                    None => tally.passed += 1,
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
        })?;
        Ok(tally.into_inner()?)
    }

    /// Checks one seed. If it fails, its folder holds the source, the command and the failure.
    pub fn check(&self, seed: u64) -> Result<Option<Failure>> {
        let dir = self.dir_of(seed);
        let mut case = Case::new(seed);
        fresh_dir(&dir)?;
        let Some(mut failure) = case.check(&self.linker, &dir)? else {
            fs::remove_dir_all(dir)?;
            return Ok(None);
        };
        // Any program is invalid once a `let` is gone, so shrinking would lose the reason.
        if self.shrink && failure.kind != FailureKind::InvalidProgram {
            fs::write(dir.join("original.rs"), case.source())?;
            case = self.shrunk(&case, failure.kind)?;
            failure = case.check(&self.linker, &dir)?.unwrap_or(failure);
        }
        self.describe(&case, &failure, &dir)?;
        Ok(Some(failure))
    }

    pub fn dir_of(&self, seed: u64) -> PathBuf {
        self.failures_dir.join(seed.to_string())
    }

    fn shrunk(&self, case: &Case, kind: FailureKind) -> Result<Case> {
        let scratch = tempfile::tempdir()?;
        case.shrink(|candidate| candidate.fails_with(kind, &self.linker, scratch.path()))
    }

    fn describe(&self, case: &Case, failure: &Failure, dir: &Path) -> Result<()> {
        fs::write(dir.join("link.sh"), format!("{:?}\n", case.link_command(&self.linker, dir)?))?;
        fs::write(dir.join("failure.txt"), format!("{failure}\n"))?;
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:6} passed", self.passed)?;
        for (kind, seeds) in &self.failed {
            let mut seeds = seeds.clone();
            seeds.sort_unstable();
            writeln!(f, "{:6} {kind}: seeds {seeds:?}", seeds.len())?;
        }
        Ok(())
    }
}
