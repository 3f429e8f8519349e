//! An agent's configuration as its files have it, whether they are HCL, JSON or Nix.

use std::collections::BTreeMap;

use nix::Span;

/// A value, and where its name is written.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Setting {
    pub(crate) at: Span,
    pub(crate) data: Data,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Data {
    Unknown,
    /// A string, a number or a Boolean, between which the agent converts.
    Text(String),
    List(Vec<Setting>),
    /// A name may come several times. One that `is_open` may have further names.
    Block {
        entries: Vec<(String, Setting)>,
        is_open: bool,
    },
}

/// What an agent has for one setting.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fact<T> {
    /// `None` if it is unknown.
    pub(crate) value: Option<T>,
    /// Nowhere for a default.
    pub(crate) at: Span,
}

impl<T> Fact<T> {
    pub(crate) const UNKNOWN: Fact<T> = Fact { value: None, at: Span::NONE };

    pub(crate) fn by_default(value: T) -> Fact<T> {
        Fact { value: Some(value), at: Span::NONE }
    }

    pub(crate) fn and_then<U>(&self, convert: impl FnOnce(&T) -> Option<U>) -> Fact<U> {
        Fact { value: self.value.as_ref().and_then(convert), at: self.at }
    }

    /// Where it is set, if it is known and `holds`.
    pub(crate) fn place_if(&self, holds: impl FnOnce(&T) -> bool) -> Option<Span> {
        self.value.as_ref().is_some_and(holds).then_some(self.at)
    }
}

/// Settings by names of the user's choice.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Table<T> {
    pub(crate) known: BTreeMap<String, Fact<T>>,
    pub(crate) is_open: bool,
    pub(crate) at: Span,
}

impl<T> Table<T> {
    pub(crate) fn lacks(&self, name: &str) -> bool {
        !self.is_open && !self.known.contains_key(name)
    }
}

static UNKNOWN: Setting = Setting::UNKNOWN;

impl Setting {
    pub(crate) const UNKNOWN: Setting = Setting { at: Span::NONE, data: Data::Unknown };

    /// The entry `name` of a block. Its place never covers more than the name, since a value may be a secret.
    pub(crate) fn entry(name: &str, at: Span, data: Data) -> (String, Setting) {
        let is_name = at.range().len() <= name.len() + "\"\"".len();
        (name.to_owned(), Setting { at: if is_name { at } else { Span { end: at.start, ..at } }, data })
    }

    pub(super) fn text(&self) -> Option<String> {
        if let Data::Text(text) = &self.data { Some(text.clone()) } else { None }
    }

    pub(super) fn flag(&self) -> Option<bool> {
        match &*self.text()? {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    fn list(&self) -> Option<Vec<String>> {
        if let Data::List(items) = &self.data { items.iter().map(Setting::text).collect() } else { None }
    }
}

/// All that is written for one setting, in the order in which the agent merges it.
#[derive(Clone)]
pub(super) struct Definitions<'s>(pub(super) Vec<&'s Setting>);

impl<'s> Definitions<'s> {
    /// Those that are blocks. JSON has a list of objects where HCL repeats a block.
    fn blocks(&self) -> impl Iterator<Item = &'s Setting> {
        self.0.iter().flat_map(|setting| match &setting.data {
            Data::List(items) => &items[..],
            _ => std::slice::from_ref(*setting),
        })
    }

    pub(super) fn get(&self, name: &str) -> Definitions<'s> {
        let mut found = Vec::new();
        for block in self.blocks() {
            let (entries, is_open) = parts(block);
            let before = found.len();
            found.extend(entries.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, it)| it));
            found.extend((is_open && found.len() == before).then_some(&UNKNOWN));
        }
        Definitions(found)
    }

    /// Only the last block that has anything in it.
    pub(super) fn last_block(&self) -> Definitions<'s> {
        Definitions(Vec::from_iter(self.blocks().filter(|block| !matches!(parts(block), ([], false))).last()))
    }

    pub(super) fn place(&self) -> Span {
        self.0.iter().fold(Span::NONE, |earlier, setting| setting.at.or(earlier))
    }

    fn last<T>(&self, read: impl FnOnce(&Setting) -> Option<T>) -> Option<Fact<T>> {
        self.0.last().map(|setting| Fact { value: read(setting), at: setting.at })
    }

    /// An empty string overrides nothing.
    pub(super) fn text(&self, default: &str) -> Fact<String> {
        let written = self.0.iter().copied().filter(|setting| setting.text().is_none_or(|it| !it.is_empty()));
        Definitions(written.collect()).last(Setting::text).unwrap_or(Fact::by_default(default.to_owned()))
    }

    /// The last one counts. `None` if there is none.
    pub(super) fn flag(&self) -> Option<Fact<bool>> {
        self.last(Setting::flag)
    }

    pub(super) fn list(&self) -> Option<Fact<Vec<String>>> {
        self.last(Setting::list)
    }

    /// A flag that any file can turn on, and none off.
    pub(super) fn switch(&self) -> Fact<bool> {
        let with = |wanted| self.0.iter().rfind(|setting| setting.flag() == wanted);
        let deciding = with(Some(true)).or_else(|| with(None)).or(self.0.last());
        deciding.map_or(Fact::by_default(false), |setting| Fact { value: setting.flag(), at: setting.at })
    }

    /// A later entry replaces an earlier one of its name, and a later file that is unknown may.
    pub(super) fn table<T>(&self, read: impl Fn(&'s Setting) -> Option<T>) -> Table<T> {
        let mut table = Table { known: BTreeMap::new(), is_open: false, at: self.place() };
        for block in self.blocks() {
            let (entries, is_open) = parts(block);
            if is_open {
                table.is_open = true;
                table.known.values_mut().for_each(|fact: &mut Fact<T>| fact.value = None);
            }
            table
                .known
                .extend(entries.iter().map(|(name, it)| (name.clone(), Fact { value: read(it), at: it.at })));
        }
        table
    }
}

/// A block's entries, and whether it may have more. What is no block counts as an unknown one.
fn parts(setting: &Setting) -> (&[(String, Setting)], bool) {
    match &setting.data {
        Data::Block { entries, is_open } => (entries, *is_open),
        _ => (&[], true),
    }
}
