//! `--why-live` and `--map`, which answer "why is this in my kernel?"

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use crate::graph::{Edges, Graph};
use crate::options::{Kind, Options};
use crate::program::Program;
use crate::ptx::{ItemKind, Ptx, syntax};
use crate::symbol::{ROUTINE_SUFFIX, crate_of, demangle};

#[derive(Default)]
pub(crate) struct Report {
    pub(super) why_live: String,
    pub(super) map: String,
}

/// The program before it is optimised, while the functions that will be inlined still show.
pub(crate) struct Reports<'o>(Option<Snapshot<'o>>);

struct Snapshot<'o> {
    options: &'o Options,
    symbols: Vec<Symbol>,
    edges: Edges,
}

struct Symbol {
    name: String,
    /// The input that defines it, if one does.
    origin: Option<String>,
    is_kernel: bool,
    is_root: bool,
}

impl<'o> Reports<'o> {
    pub(crate) fn prepare(program: &Program<'_>, options: &'o Options) -> Self {
        let snapshot = || {
            let graph = Graph::of(&program.module);
            let symbols = graph.globals.iter().map(|global| Symbol {
                name: global.name(),
                origin: program.origins.get(&global.name()).cloned(),
                is_kernel: global.is_kernel(),
                is_root: program.roots.contains_key(&global.name()),
            });
            Snapshot { options, symbols: symbols.collect(), edges: graph.edges }
        };
        Self((options.wants(Kind::Map) || !options.why_live.is_empty()).then(snapshot))
    }

    pub(crate) fn finish(self, ptx: &Ptx) -> Report {
        let Some(snapshot) = self.0 else { return Report::default() };
        // Not just the items: LLVM moves a shared static into the one function that uses it.
        let kept = syntax::names(&ptx.text).collect();
        let why_live =
            snapshot.options.why_live.iter().map(|it| snapshot.why_live(it, &kept)).collect();
        let kernels = (0..ptx.items.len()).filter(|&node| ptx.items[node].kind == ItemKind::Kernel);
        let kernels = kernels.filter(|_| snapshot.options.wants(Kind::Map));
        Report { why_live, map: kernels.map(|kernel| snapshot.map(ptx, kernel)).collect() }
    }
}

impl Snapshot<'_> {
    fn nodes(&self, test: impl Fn(&Symbol) -> bool) -> impl Iterator<Item = usize> {
        (0..self.symbols.len()).filter(move |&node| test(&self.symbols[node]))
    }

    fn why_live(&self, pattern: &str, kept: &FxHashSet<&str>) -> String {
        let from_kernels = self.edges.reach(self.nodes(|symbol| symbol.is_kernel));
        let from_roots = self.edges.reach(self.nodes(|symbol| symbol.is_root));
        let (glob, mut text) = (WildMatch::new(pattern), String::new());
        for node in self.nodes(|symbol| glob.matches(&demangle(&symbol.name))) {
            let reach = if from_kernels.contains(node) { &from_kernels } else { &from_roots };
            let Symbol { name, .. } = &self.symbols[node];
            let fate = if kept.contains(&**name) { "" } else { " (inlined or optimised away)" };
            text += &format!("{}{fate}\n", demangle(name));
            let chain: Vec<_> = reach.chain(node).collect();
            for (step, symbol) in chain.iter().rev().map(|&node| &self.symbols[node]).enumerate() {
                let arrow = match (step, symbol.is_kernel) {
                    (0, true) => "kernel",
                    (0, false) => "  root",
                    _ => "    ->",
                };
                let origin =
                    symbol.origin.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
                text += &format!("  {arrow} {}{origin}\n", demangle(&symbol.name));
            }
        }
        if text.is_empty() { format!("no live symbol matches `{pattern}`\n") } else { text }
    }

    fn map(&self, ptx: &Ptx, kernel: usize) -> String {
        let item = &ptx.items[kernel];
        let mut text = format!("kernel {}\n", demangle(&item.name));
        for parameter in item.declarator().lines().filter(|line| line.contains(".param")) {
            text += &format!("  {}\n", parameter.trim().trim_end_matches(','));
        }

        let origins: BTreeMap<_, _> =
            self.symbols.iter().map(|it| (&*it.name, it.origin.as_deref())).collect();
        let owner = |name| owner(name, origins.get(name).copied().flatten());
        let mut crates = BTreeMap::<_, Vec<_>>::new();
        let reached = ptx.edges.reach([kernel]).nodes.into_iter().map(|node| &ptx.items[node]);
        for item in
            reached.filter(|item| !matches!(item.kind, ItemKind::Extern | ItemKind::Assembly))
        {
            crates
                .entry(owner(&item.name))
                .or_default()
                .push((item.text.len(), demangle(&item.name)));
        }
        let before = self.edges.reach(self.nodes(|symbol| symbol.name == item.name)).nodes;
        let defined =
            before.iter().map(|&node| &self.symbols[node]).filter(|it| it.origin.is_some());
        let absorbed: BTreeSet<_> =
            defined.map(|it| owner(&it.name)).filter(|it| !crates.contains_key(it)).collect();

        let total =
            |symbols: &[(usize, String)]| symbols.iter().map(|(size, _)| size).sum::<usize>();
        let mut crates = Vec::from_iter(crates);
        crates.sort_by_key(|(_, symbols)| std::cmp::Reverse(total(symbols)));
        text += &format!(
            "  {:>9} bytes of PTX in all\n",
            crates.iter().map(|(_, it)| total(it)).sum::<usize>()
        );
        for (name, mut symbols) in crates {
            text += &format!("  {:>9} {name}\n", total(&symbols));
            symbols.sort_by(|a, b| b.cmp(a));
            text.extend(symbols.iter().map(|(size, name)| format!("  {size:>9}     {name}\n")));
        }
        text.extend(
            absorbed
                .iter()
                .map(|name| format!("  {:>9} {name} (inlined or optimised away)\n", "-")),
        );
        text + "\n"
    }
}

/// The crate that a symbol belongs to: by its path, or else by its file, which cargo names
/// `libNAME-HASH.rlib` or `NAME.UNIT.rcgu.o`.
fn owner(name: &str, origin: Option<&str>) -> String {
    let from_file = origin.map(|file| {
        let stem =
            if file.ends_with(".rlib") { file.strip_prefix("lib").unwrap_or(file) } else { file };
        stem.split(['-', '.']).next().unwrap_or(stem)
    });
    let runtime = match name {
        _ if name.starts_with("__nv_") => "libdevice",
        _ if name.contains(ROUTINE_SUFFIX) => "compiler_builtins",
        _ => "(linker)",
    };
    let path = demangle(name);
    crate_of(&path).filter(|&it| it != "__rustc").or(from_file).unwrap_or(runtime).to_owned()
}
