//! One name, in every unit that shares it: through a file that both include, or through the linker.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use asmlens_project::{Failure, Result};
use asmlens_targets::index::{Mention, Name, NameKind};

use super::neighbours::{Neighbours, Scope};
use super::{Place, Reading, Unit, word_at};
use crate::requests::Context;

/// The most files that are assembled for one request, and the most text that they may come to.
const MAX_UNITS: usize = 2_000;
const MAX_TEXT_BYTES: usize = 64 << 20;

/// The most mentions of one name. Each takes kilobytes on its way to the editor.
const MAX_MENTIONS: usize = 50_000;

pub(crate) struct Family {
    /// The units that were looked at, each with its path. Not all have the name.
    pub(crate) units: Vec<(PathBuf, Rc<Unit>)>,
    /// Several, if a macro pastes another together at each call.
    pub(crate) texts: BTreeSet<String>,
    /// Where the name is known to be mentioned, by file and offset.
    places: HashSet<(Arc<Path>, usize)>,
    is_external: bool,
    /// The files that have the word and may mean this name, but in which it was not found.
    pub(crate) strangers: Vec<PathBuf>,
}

impl Family {
    /// The name at `offset`, as far as the file's own unit knows it.
    pub(crate) fn within(context: &Context<'_>, unit: Rc<Unit>, offset: usize) -> Self {
        let document = &context.document;
        let (mut texts, mut places) = (BTreeSet::new(), HashSet::new());
        for (name, _, place) in unit.readings().flat_map(|it| it.at(&document.real, offset)) {
            texts.insert(name.text.clone());
            places.insert((place.path, place.bytes.start));
        }
        // In a file that others include, a word may be a name only to them.
        let word = word_at(document.text.bytes(), offset);
        if texts.is_empty() && !word.is_empty() {
            places.insert((document.real.as_path().into(), word.start));
            texts.insert(String::from_utf8_lossy(&document.text.bytes()[word]).into());
        }
        let units = vec![(document.real.clone(), unit)];
        let mut family = Self { units, texts, places, is_external: false, strangers: Vec::new() };
        while family.absorb() {}
        family
    }

    /// Adds the other files that share the name.
    pub(crate) fn widen(mut self, context: &Context<'_>, scope: Scope) -> Result<Self> {
        let is = |kind| self.names().any(|(_, name)| name.kind == kind);
        if self.texts.is_empty() || is(NameKind::NumericLabel) {
            return Ok(self);
        }
        let (is_macro, prefix) =
            (is(NameKind::Macro), self.units[0].1.typed.target().symbol_prefix());
        let fold = |it: &String| if is_macro { it.to_ascii_lowercase() } else { it.clone() };
        let words = Vec::from_iter(self.texts.iter().map(fold));
        let in_c = words.iter().filter_map(|it| it.strip_prefix(prefix));
        let words = Vec::from_iter(words.iter().map(String::as_str).chain(in_c));
        let neighbours = Neighbours::read(context, scope, &words, is_macro)?;

        let projects = context.snapshot.projects();
        let (mut tried, mut bytes) = (HashSet::from([context.document.real.clone()]), 0);
        let includers = loop {
            let homes = BTreeSet::from_iter(self.places.iter().map(|it| it.0.clone()));
            let includers = neighbours.includers(homes.iter().map(|it| &**it).collect());
            let (known, is_found) = (self.units.len(), self.names().next().is_some());
            // Only a rename must be sure of the files that could but paste the name together.
            let has_word = |it: &&Path| neighbours.0[*it].has_word && !homes.contains(*it);
            let mut promising =
                BTreeSet::from_iter(neighbours.0.keys().map(AsRef::as_ref).filter(has_word));
            promising.extend(neighbours.includers(promising.iter().copied().collect()));
            let is_needed =
                |path| scope == Scope::AllSources || !is_found || promising.contains(path);
            for (path, file) in neighbours.0.iter().filter(|it| it.1.is_assembly) {
                let is_wanted = includers.contains(&**path) && is_needed(&**path)
                    || self.is_external && file.has_word;
                if is_wanted && tried.insert(path.clone()) {
                    // One that cannot be read is a stranger, if it has the word.
                    let Ok(unit) = Unit::read(&projects, path, &context.monitor) else {
                        continue;
                    };
                    bytes += unit
                        .readings()
                        .map(|it| it.index.context().sources().size())
                        .sum::<usize>();
                    self.units.push((path.clone(), Rc::new(unit)));
                }
                if self.units.len() > MAX_UNITS || bytes > MAX_TEXT_BYTES {
                    let limits = format!("{MAX_UNITS} files or {} MiB", MAX_TEXT_BYTES >> 20);
                    return Err(Failure::new(format!("the name may be in more than {limits}")));
                }
            }
            while self.absorb() {}
            if self.units.len() == known {
                break Vec::from_iter(includers.into_iter().map(Path::to_owned));
            }
        };

        // A unit is accounted for if it has this name, or defines another that is spelled alike.
        let is_settled = |it: &Reading| {
            let mut namesakes = it.index.names().filter(|name| self.is_spelled_alike(name));
            namesakes.any(|name| self.has(it, name) || name.definitions().next().is_some())
        };
        let settled = self.units.iter().filter(|(_, unit)| unit.readings().any(is_settled));
        let settled: HashSet<_> = settled.flat_map(|(_, unit)| unit.typed.files()).collect();
        let mut relatives = Vec::from_iter(includers.iter().map(PathBuf::as_path));
        relatives.retain(|it| !settled.contains(*it));
        let mut near = neighbours.included(relatives.clone());
        near.extend(relatives);
        let is_stranger =
            |path: &Path| !settled.contains(path) && (self.is_external || near.contains(path));
        let strangers =
            neighbours.0.iter().filter(|(path, file)| file.has_word && is_stranger(path));
        let strangers = strangers.map(|it| it.0.clone()).collect();
        Ok(Self { strangers, ..self })
    }

    /// Fails if there are too many mentions for one answer.
    pub(crate) fn bounded(self) -> Result<Self> {
        match self.places.len() > MAX_MENTIONS {
            true => {
                Err(Failure::new(format!("it has more than the limit of {MAX_MENTIONS} mentions")))
            }
            false => Ok(self),
        }
    }

    /// Takes in the mentions of the names that are now known to be this one, and says whether that
    /// is news.
    fn absorb(&mut self) -> bool {
        let before = (self.places.len(), self.is_external);
        let places = Vec::from_iter(self.mentions().map(|it| it.1).filter(|it| it.is_exact));
        let is_external = self.names().any(|(reading, name)| reading.is_external(name));
        // An included file often leaves to its includer what would else be left to the linker.
        let is_local = |(it, name): (&Reading, &Name)| {
            name.definitions().next().is_some() && !it.is_external(name)
        };
        let is_exported = |(it, name): (&Reading, &Name)| {
            name.definitions().next().is_some() && it.is_external(name)
        };
        self.is_external |=
            is_external && (self.names().any(is_exported) || !self.names().any(is_local));
        self.places.extend(places.into_iter().map(|it| (it.path, it.bytes.start)));
        before != (self.places.len(), self.is_external)
    }

    fn is_spelled_alike(&self, name: &Name) -> bool {
        self.texts.contains(&name.text)
            || name.kind == NameKind::Macro
                && self.texts.iter().any(|it| it.eq_ignore_ascii_case(&name.text))
    }

    fn has(&self, reading: &Reading, name: &Name) -> bool {
        let is_known = |it: &Mention| {
            reading
                .place(&it.location)
                .is_some_and(|it| self.places.contains(&(it.path, it.bytes.start)))
        };
        self.is_spelled_alike(name)
            && (name.mentions.iter().any(is_known) || self.is_external && reading.is_external(name))
    }

    /// What the name is to one reading.
    pub(crate) fn names_in<'a>(&'a self, reading: &'a Reading) -> impl Iterator<Item = &'a Name> {
        reading.index.names().filter(|name| self.has(reading, name))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = (&Reading, &Name)> {
        let readings = self.units.iter().flat_map(|(_, unit)| unit.readings());
        readings.flat_map(|reading| self.names_in(reading).map(move |name| (reading, name)))
    }

    /// A place comes once for each reading that has it.
    pub(crate) fn mentions(&self) -> impl Iterator<Item = (&Mention, Place)> {
        self.names().flat_map(|(reading, name)| {
            name.mentions.iter().filter_map(|it| Some((it, reading.place(&it.location)?)))
        })
    }
}
