//! `--why-live` and `--map`, which answer "why is this in my kernel?"

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use crate::model::{History, Symbol, Symbols};
use crate::names::{crate_of, demangle};
use crate::options::{Kind, Options};
use crate::ptx::{ItemKind, Ptx};
use crate::syntax;

#[derive(Default)]
pub(crate) struct Report {
    pub(super) why_live: String,
    pub(super) map: String,
}

impl Report {
    pub(crate) fn new(ptx: &Ptx, symbols: &Symbols, options: &Options) -> Self {
        let mut report = Self::default();
        let Some(history) = &symbols.history else { return report };
        let reporter = Reporter { ptx, symbols, history };
        // Not just the items: LLVM moves a shared static into the one function that uses it.
        let kept = syntax::names(&ptx.text).collect();
        for pattern in &options.why_live {
            report.why_live += &reporter.why_live(pattern, &kept);
        }
        if options.wants(Kind::Map) {
            let kernels =
                (0..ptx.items.len()).filter(|&node| ptx.items[node].kind == ItemKind::Kernel);
            report.map = kernels.map(|kernel| reporter.map(kernel)).collect();
        }
        report
    }
}

struct Reporter<'a> {
    ptx: &'a Ptx,
    symbols: &'a Symbols,
    history: &'a History,
}

impl Reporter<'_> {
    /// The symbol at a node of the history.
    fn symbol(&self, node: usize) -> &Symbol {
        &self.symbols.all()[self.history.symbols[node]]
    }

    fn nodes(&self, test: impl Fn(&Symbol) -> bool) -> impl Iterator<Item = usize> {
        (0..self.history.symbols.len()).filter(move |&node| test(self.symbol(node)))
    }

    fn why_live(&self, pattern: &str, kept: &FxHashSet<&str>) -> String {
        let History { edges, kernels, .. } = self.history;
        let from_kernels = edges.reach(kernels.iter().copied());
        let from_roots = edges.reach(self.nodes(|symbol| symbol.root.is_some()));
        let (glob, mut text) = (WildMatch::new(pattern), String::new());
        for node in self.nodes(|symbol| glob.matches(&demangle(&symbol.first_name))) {
            let symbol = self.symbol(node);
            let fate =
                if kept.contains(&*symbol.name) { "" } else { " (inlined or optimised away)" };
            text += &format!("{}{fate}\n", demangle(&symbol.first_name));

            let (reach, start) = match from_kernels.contains(node) {
                true => (&from_kernels, "kernel"),
                false => (&from_roots, "  root"),
            };
            let chain: Vec<_> = reach.chain(node).collect();
            for (step, symbol) in chain.iter().rev().map(|&node| self.symbol(node)).enumerate() {
                let arrow = if step == 0 { start } else { "    ->" };
                let origin =
                    symbol.origin.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
                text += &format!("  {arrow} {}{origin}\n", demangle(&symbol.first_name));
            }
        }
        if text.is_empty() { format!("no live symbol matches `{pattern}`\n") } else { text }
    }

    fn map(&self, kernel: usize) -> String {
        let item = &self.ptx.items[kernel];
        let mut text = format!("kernel {}\n", demangle(&item.name));
        for parameter in item.declarator().lines().filter(|line| line.contains(".param")) {
            text += &format!("  {}\n", parameter.trim().trim_end_matches(','));
        }

        let crates = self.sizes_by_crate(kernel);
        let mut largest_first = Vec::from_iter(&crates);
        largest_first.sort_by_key(|(_, sizes)| Reverse(total(sizes)));
        text +=
            &format!("  {:>9} bytes of PTX in all\n", crates.values().map(total).sum::<usize>());
        for (name, sizes) in largest_first {
            text += &format!("  {:>9} {name}\n", total(sizes));
            for (size, name) in sizes {
                text += &format!("  {size:>9}     {name}\n");
            }
        }

        let before = self.history.edges.reach(self.nodes(|symbol| symbol.name == item.name)).nodes;
        let defined = before.iter().map(|&node| self.symbol(node)).filter(|it| it.origin.is_some());
        let owners: BTreeSet<_> =
            defined.map(|it| owner(&it.first_name, it.origin.as_deref())).collect();
        for name in owners.iter().filter(|&name| !crates.contains_key(name)) {
            text += &format!("  {:>9} {name} (inlined or optimised away)\n", "-");
        }
        text + "\n"
    }

    /// What a kernel reaches in the finished module.
    fn sizes_by_crate(&self, kernel: usize) -> BTreeMap<String, Sizes> {
        let mut crates = BTreeMap::<_, Sizes>::new();
        for node in self.ptx.edges.reach([kernel]).nodes {
            let item = &self.ptx.items[node];
            if matches!(item.kind, ItemKind::Extern | ItemKind::Assembly) {
                continue;
            }
            let name = self.symbols.get(&item.name).map_or(&item.name, |symbol| &symbol.first_name);
            let sizes = crates.entry(owner(name, self.symbols.origin(&item.name))).or_default();
            sizes.push((item.text.len(), demangle(name)));
        }
        crates.values_mut().for_each(|sizes| sizes.sort_by(|a, b| b.cmp(a)));
        crates
    }
}

/// Symbols with their bytes of PTX, the largest first.
type Sizes = Vec<(usize, String)>;

fn total(sizes: &Sizes) -> usize {
    sizes.iter().map(|(size, _)| size).sum()
}

/// The crate that a symbol belongs to: by its path, or else by its file, which cargo names
/// `libNAME-HASH.rlib` or `NAME.UNIT.rcgu.o`.
fn owner(name: &str, origin: Option<&str>) -> String {
    let from_file = origin.map(|file| {
        let stem =
            if file.ends_with(".rlib") { file.strip_prefix("lib").unwrap_or(file) } else { file };
        stem.split(['-', '.']).next().unwrap_or(stem)
    });
    let path = demangle(name);
    crate_of(&path).filter(|&it| it != "__rustc").or(from_file).unwrap_or("(linker)").to_owned()
}
