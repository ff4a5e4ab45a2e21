//! The lists of `[params]`, ready for expressions to read.

use std::collections::BTreeMap;

use super::glob::Globs;

#[derive(Default)]
pub struct ParamLists(BTreeMap<String, ParamList>);

pub(super) struct ParamList {
    pub items: Vec<String>,
    pub globs: Globs,
}

impl ParamLists {
    pub const NONE: &Self = &Self(BTreeMap::new());

    pub fn new(params: &BTreeMap<String, Vec<String>>) -> Self {
        let prepare = |(name, items): (&String, &Vec<String>)| {
            let globs = Globs::new(crate::params::patterns(name, items));
            (name.clone(), ParamList { items: items.clone(), globs })
        };
        Self(params.iter().map(prepare).collect())
    }

    pub(super) fn get(&self, name: &str) -> Option<&ParamList> {
        self.0.get(name)
    }

    pub(crate) fn globs(&self, name: &str) -> Option<&Globs> {
        self.get(name).map(|list| &list.globs)
    }
}

/// Says what is wrong with a glob pattern, if anything is.
pub fn check_glob(pattern: &str) -> Result<(), String> {
    Globs::new(vec![pattern.to_owned()]).check().map(drop)
}
