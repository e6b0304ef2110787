//! Picks the definition of each name, in a walk that reads only the functions that it reaches.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::host;
use crate::input::{Input, Object};
use crate::llvm::{Context, Global, Linkage, Module};
use crate::model::{Reference, references};
use crate::names::demangle;

/// An input's module that has been opened.
pub(super) struct Source<'c> {
    pub(super) module: Module<'c>,
    pub(super) input: &'c Input,
    pub(super) object: &'c Object,
}

/// A position in `Resolver::sources`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SourceId(usize);

#[derive(Clone, Copy)]
struct Definition<'c> {
    source: SourceId,
    global: Global<'c>,
}

pub(crate) struct Resolver<'c> {
    pub(super) context: &'c Context,
    pub(super) sources: Vec<Source<'c>>,
    /// Archives whose members are opened only when their index offers a symbol that is needed.
    libraries: Vec<(&'c Input, FxHashSet<usize>)>,
    /// The strongest definition of each name, and the first among equals.
    definitions: FxHashMap<String, Definition<'c>>,
    /// Strong definitions that came after another.
    duplicates: Vec<Definition<'c>>,

    pub(super) live: FxHashSet<Global<'c>>,
    /// Live definitions whose references have not been followed yet.
    pending: Vec<Definition<'c>>,
    /// Live definitions that assembly names, which must keep their names and their form.
    pub(super) pinned: FxHashSet<Global<'c>>,
    /// Definitions that live code refers to, but that one in another source has won over.
    pub(super) overridden: FxHashSet<Global<'c>>,
    undefined: BTreeSet<String>,
}

impl<'c> Resolver<'c> {
    pub(crate) fn new(context: &'c Context) -> Self {
        Self {
            context,
            sources: Vec::new(),
            libraries: Vec::new(),
            definitions: FxHashMap::default(),
            duplicates: Vec::new(),
            live: FxHashSet::default(),
            pending: Vec::new(),
            pinned: FxHashSet::default(),
            overridden: FxHashSet::default(),
            undefined: BTreeSet::new(),
        }
    }

    /// Opens every module of `input`, since only a module can tell whether it holds a kernel.
    pub(super) fn read(&mut self, input: &'c Input) -> Result<()> {
        input.objects.iter().try_for_each(|object| self.open(input, object))
    }

    /// Takes from `input` what is undefined now or later.
    pub(crate) fn search(&mut self, input: &'c Input) -> Result<()> {
        if input.index.is_empty() {
            self.read(input)?;
        } else {
            self.libraries.push((input, FxHashSet::default()));
        }
        for name in std::mem::take(&mut self.undefined) {
            self.require(&name)?;
        }
        Ok(())
    }

    fn open(&mut self, input: &'c Input, object: &'c Object) -> Result<()> {
        let (module, source) = (object.load(self.context)?, SourceId(self.sources.len()));
        let shared =
            module.globals().filter(|it| !it.is_declaration() && it.linkage() != Linkage::Local);
        for global in shared {
            let definition = Definition { source, global };
            match self.definitions.entry(global.name()) {
                Entry::Vacant(entry) => _ = entry.insert(definition),
                // Lists such as `llvm.used` come in every module.
                Entry::Occupied(entry) if entry.key().starts_with("llvm.") => {}
                Entry::Occupied(mut entry) => {
                    match (entry.get().global.linkage(), global.linkage()) {
                        (Linkage::Strong, Linkage::Strong) => self.duplicates.push(definition),
                        (old, new) if new > old && !self.live.contains(&entry.get().global) => {
                            entry.insert(definition);
                        }
                        _ => {}
                    }
                }
            }
        }
        self.sources.push(Source { module, input, object });
        Ok(())
    }

    pub(super) fn take_assembly(&self) -> String {
        self.sources.iter().map(|source| source.module.take_assembly()).collect()
    }

    pub(super) fn globals(&self) -> Vec<(SourceId, Global<'c>)> {
        let sources = self.sources.iter().enumerate();
        sources
            .flat_map(|(id, source)| source.module.globals().map(move |it| (SourceId(id), it)))
            .collect()
    }

    /// Marks the definition of `name` as live, and returns it.
    pub(crate) fn require(&mut self, name: &str) -> Result<Option<Global<'c>>> {
        let definition = self.look_up(name)?;
        if definition.is_none() {
            self.undefined.insert(name.to_owned());
        }
        Ok(definition.map(|definition| self.keep(definition)))
    }

    /// Marks what `global` stands for when `source` refers to it, and returns that.
    pub(super) fn mark(
        &mut self,
        source: SourceId,
        global: Global<'c>,
    ) -> Result<Option<Global<'c>>> {
        if global.linkage() == Linkage::Local || self.live.contains(&global) {
            return Ok(Some(self.keep(Definition { source, global })));
        }
        let winner = self.require(&global.name())?;
        if !global.is_declaration() && winner != Some(global) {
            self.overridden.insert(global);
        }
        Ok(winner)
    }

    /// Marks the symbol, if any, that a word of assembly names. It may be private to `source`, or
    /// to any source if none is given.
    pub(super) fn pin(&mut self, source: Option<SourceId>, word: &str) -> Result<()> {
        let sources = source.map_or(0..self.sources.len(), |SourceId(id)| id..id + 1);
        let private = sources.into_iter().find_map(|id| {
            let global = self.sources[id].module.global(word)?;
            (global.linkage() == Linkage::Local)
                .then_some(Definition { source: SourceId(id), global })
        });
        if let Some(definition) = private.or(self.look_up(word)?) {
            let global = self.keep(definition);
            self.pinned.insert(global);
        }
        Ok(())
    }

    fn look_up(&mut self, name: &str) -> Result<Option<Definition<'c>>> {
        if self.definition(name).is_none_or(|global| global.linkage() != Linkage::Strong) {
            let offer = self.libraries.iter_mut().find_map(|(input, opened)| {
                let &member = input.index.get(name)?;
                opened.insert(member).then_some((*input, member))
            });
            if let Some((input, member)) = offer {
                self.open(input, &input.objects[member])?;
            }
        }
        Ok(self.definitions.get(name).copied())
    }

    fn keep(&mut self, definition: Definition<'c>) -> Global<'c> {
        if self.live.insert(definition.global) {
            self.pending.push(definition);
        }
        definition.global
    }

    /// Marks all that the marked definitions reach.
    pub(crate) fn propagate(&mut self) -> Result<()> {
        while let Some(Definition { source, global }) = self.pending.pop() {
            let Source { module, object, .. } = &self.sources[source.0];
            let activity = host::activity(format!("reading {}", object.name));
            if let Some(function) = global.as_function() {
                module.load_body(function);
            }
            let references = references(global);
            drop(activity);
            for reference in references {
                match reference {
                    Reference::Global(target) => _ = self.mark(source, target)?,
                    Reference::Word(word) => self.pin(Some(source), &word)?,
                }
            }
        }
        Ok(())
    }

    pub(crate) fn definition(&self, name: &str) -> Option<Global<'c>> {
        self.definitions.get(name).map(|definition| definition.global)
    }

    /// In no particular order.
    pub(super) fn live(&self) -> impl Iterator<Item = Global<'c>> {
        self.live.iter().copied()
    }

    pub(super) fn undefined(&self) -> impl Iterator<Item = &str> {
        self.undefined.iter().map(String::as_str)
    }

    /// As in any linker, objects may not clash at all, and archives not over what is used.
    pub(super) fn check_duplicates(&self) -> Result<()> {
        Error::all(self.duplicates.iter().filter_map(|second| {
            let name = second.global.name();
            let first = self.definitions.get(&name)?;
            let sources = [first, second].map(|definition| &self.sources[definition.source.0]);
            let matters =
                self.live.contains(&first.global) || sources.iter().all(|it| !it.input.is_archive);
            let [first, second] = sources.map(|source| source.object.name.clone());
            matters.then(|| Error::Duplicate { symbol: demangle(&name), first, second })
        }))
    }

    /// The defined name that `name` is most likely a misspelling of.
    pub(super) fn near_miss(&self, name: &str) -> Option<String> {
        let tolerance = (name.len() / 4).min(2);
        let candidates =
            self.definitions.keys().filter(|it| it.len().abs_diff(name.len()) <= tolerance);
        let distance =
            |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        let (distance, nearest) = candidates.map(|other| (distance(other), other)).min()?;
        (distance <= tolerance).then(|| demangle(nearest))
    }
}
