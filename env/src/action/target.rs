//! What a record keeps of a control: features to find it again by, and words that fit no other control.

use serde::{Deserialize, Serialize};

use crate::address::local_part;
use crate::page::{Control, ControlId, Page, Role};
use crate::text::{printable, quote};

const LONGEST_ADDRESS: usize = 80;

/// The features by which a control is found again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Target {
    /// Its identity when it was recorded.
    #[schemars(with = "u32")]
    pub id: ControlId,
    /// Its role.
    pub role: Role,
    /// Its name.
    pub name: String,
    /// The text close by.
    pub context: String,
    /// Its place in the tree.
    pub path: String,
    /// Its box in the document: `[x, y, width, height]`.
    pub rect: [f32; 4],
    /// The names of the controls before and after it.
    pub neighbours: [String; 2],
    /// Whether no other control had its name.
    #[serde(default)]
    #[schemars(!default)]
    pub unique: bool,
}

impl Target {
    /// The features of control `index` of `page`.
    pub(crate) fn of(page: &Page, index: usize) -> Self {
        let namesakes = page.controls.iter().filter(|other| other.name == page.controls[index].name);
        Self { unique: namesakes.count() == 1, ..Self::candidate(page, index) }
    }

    /// The same, without the count of its namesakes, which takes a pass over the page.
    pub(crate) fn candidate(page: &Page, index: usize) -> Self {
        let control = &page.controls[index];
        let name_of = |index: Option<usize>| page.controls.get(index?).map(|other| other.name.clone());
        let [x, y, width, height] = control.rect;
        Self {
            id: control.id,
            role: control.role,
            name: control.name.clone(),
            context: control.context.clone(),
            path: control.path.clone(),
            rect: [x, y + page.scroll.top, width, height],
            neighbours: [index.checked_sub(1), Some(index + 1)]
                .map(|index| name_of(index).unwrap_or_default()),
            unique: false,
        }
    }
}

impl Page {
    /// Control `index` in words that fit no other: with its row, its address or its number if it has namesakes.
    pub fn describe(&self, index: usize) -> String {
        let control = &self.controls[index];
        let reads_alike = |other: &&Control| {
            (other.role, &other.name) == (control.role, &control.name)
                && (!control.name.is_empty()
                    || control.context.is_empty()
                    || other.context == control.context)
        };
        let count = |is_alike: &dyn Fn(&Control) -> bool| {
            self.controls.iter().filter(reads_alike).filter(|other| is_alike(other)).count()
        };
        fn address(link: &Control) -> Option<&str> {
            link.href
                .as_deref()
                .filter(|href| link.role == Role::Link && href.starts_with("http"))
                .map(local_part)
        }
        // The text around two controls that stand side by side is the same, or holds that of the other.
        let shares_row = |other: &Control| other.context.contains(&control.context);
        match address(control) {
            _ if count(&|_| true) == 1 => control.to_string(),
            _ if !control.name.is_empty() && count(&shares_row) == 1 => {
                format!("{control} near {}", quote(&control.context))
            }
            Some(own) if own.len() <= LONGEST_ADDRESS && count(&|other| address(other) == Some(own)) == 1 => {
                format!("{control} to {}", printable(own))
            }
            _ => format!("{control} number {}", self.controls[..=index].iter().filter(reads_alike).count()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::page_of_buttons as page;

    #[test]
    fn a_description_fits_one_control() {
        let mut page = page(&[
            ("Save", "Note", "", 0.0),
            ("Edit", "milk", "", 0.0),
            ("Edit", "tea", "", 0.0),
            ("Edit", "tea", "", 0.0),
            ("New", "", "", 0.0),
            ("New", "", "", 0.0),
        ]);
        for (link, path) in page.controls[4..].iter_mut().zip(["issue", "user"]) {
            (link.role, link.href) = (Role::Link, Some(format!("http://a/{path}")));
        }
        assert_eq!(
            (0..6).map(|index| page.describe(index).replace('"', "")).collect::<Vec<_>>(),
            [
                "button Save",
                "button Edit near milk",
                "button Edit number 2",
                "button Edit number 3",
                "link New to /issue",
                "link New to /user"
            ]
        );
    }
}
