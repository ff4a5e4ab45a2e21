//! Which items have changed since they were approved.

use std::collections::BTreeMap;

use hookward_events::DigestKey;
use hookward_events::inventory::{Approval, Item};
use serde::{Deserialize, Serialize};

/// Of the items that are gone, this many are remembered, since one may come back changed.
const MOST_REMEMBERED: usize = 2000;

/// By a digest of an item's name: a digest of each content under that name, and whether it was approved.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Contents(BTreeMap<String, BTreeMap<String, bool>>);

impl Contents {
    /// Remembers `items` in place of what it had, and gives those that are not as they were approved. `is_pinned`
    /// says whether the policy approves some other version or content of an item.
    pub fn update<'i>(
        &mut self,
        items: &'i [Item],
        key: &DigestKey,
        is_pinned: impl Fn(&Item) -> bool,
    ) -> Vec<&'i Item> {
        let name_of = |item: &Item| key.digest(&[item.kind.as_str(), &item.agent, &item.name, &item.plugin]);
        let content_of = |item: &Item| key.digest(&[&item.target, &item.version, &item.digest]);
        // A change to one of these is a change to its plugin, which is an item too.
        let items = || items.iter().filter(|item| !item.is_approved_with_its_plugin());
        let mut now: BTreeMap<String, BTreeMap<String, bool>> = BTreeMap::new();
        for item in items() {
            now.entry(name_of(item))
                .or_default()
                .insert(content_of(item), item.approval == Approval::Approved);
        }
        let mut changed: Vec<&Item> = Vec::new();
        for item in items() {
            let name = name_of(item);
            let before = self.0.get(&name).cloned().unwrap_or_default();
            let is_gone =
                |content: &String| now.get(&name).is_none_or(|contents| !contents.contains_key(content));
            let replaces_approved =
                before.iter().any(|(content, was_approved)| *was_approved && is_gone(content));
            let is_news = match item.approval {
                Approval::Unapproved => replaces_approved || is_pinned(item),
                // Under a pin, it is this very content that is approved.
                _ => replaces_approved && !is_pinned(item),
            };
            let is_told = changed.iter().any(|told| content_of(told) == content_of(item));
            if is_news && !before.contains_key(&content_of(item)) && !is_told {
                changed.push(item);
            }
        }
        for (name, contents) in std::mem::take(&mut self.0) {
            if now.len() < MOST_REMEMBERED {
                now.entry(name).or_insert(contents);
            }
        }
        self.0 = now;
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(contents: &mut Contents, seen: &[(&str, Approval)], is_pinned: bool) -> usize {
        let item = |&(digest, approval): &(&str, Approval)| Item {
            digest: digest.into(),
            approval,
            ..Item::default()
        };
        let items: Vec<Item> = seen.iter().map(item).collect();
        contents.update(&items, &DigestKey([0; 32]), |_| is_pinned).len()
    }

    #[test]
    fn an_approved_item_that_changes_is_told_once_even_if_it_was_away() {
        let contents = &mut Contents::default();
        assert_eq!(changes(contents, &[("a", Approval::Approved)], false), 0);
        assert_eq!(
            changes(contents, &[("a", Approval::Approved), ("another", Approval::Approved)], false),
            0
        );
        assert_eq!(changes(contents, &[], false), 0);
        assert_eq!(changes(contents, &[("b", Approval::Approved)], false), 1);
        assert_eq!(changes(contents, &[("b", Approval::Approved)], false), 0);
    }

    #[test]
    fn only_a_pin_makes_news_of_what_was_never_approved_here() {
        let contents = &mut Contents::default();
        assert_eq!(changes(contents, &[("a", Approval::Unapproved)], false), 0);
        assert_eq!(changes(contents, &[("b", Approval::Unapproved)], false), 0);
        assert_eq!(changes(contents, &[("c", Approval::Unapproved)], true), 1);
        assert_eq!(changes(contents, &[("c", Approval::Unapproved)], true), 0);
    }
}
