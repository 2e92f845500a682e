//! Links between the pages of a long list.

use super::{Html, button_link, muted, nav, url, words};
use crate::{Pages, Paging};

/// Links of a list paged by cursor. `pairs` are the filters to keep.
pub fn by_cursor(path: &str, pairs: &[(&str, &str)], paging: &Paging) -> Option<Html> {
    let newest = paging.has_newer.then(|| button_link(&url::query(path, pairs), "Newest"));
    let older = paging.older.as_deref().map(|before| {
        let pairs = [pairs, &[("before", before)]].concat();
        button_link(&url::query(path, &pairs), "Older")
    });
    (newest.is_some() || older.is_some()).then(|| nav("pager", "Pages", parts![newest, older]))
}

/// Where a list is shown: the page's path, the query to keep, and the section to come back to.
pub struct Place<'a> {
    pub path: String,
    pub keep: &'a [(&'a str, &'a str)],
    pub anchor: &'static str,
}

impl Place<'_> {
    /// On a page that has no query of its own.
    pub fn at(path: &str, anchor: &'static str) -> Self {
        Self { path: path.to_owned(), keep: &[], anchor }
    }
}

/// Links of a list with numbered pages, if it has several.
pub fn by_number(place: &Place, pages: Pages) -> Option<Html> {
    by_number_in("page", place, pages)
}

pub(super) fn by_number_in(
    parameter: &'static str,
    place: &Place,
    Pages { number, size, total }: Pages,
) -> Option<Html> {
    let turn = |to: usize, label| {
        let to = to.to_string();
        let pairs = [place.keep, &[(parameter, &to)]].concat();
        button_link(&format!("{}#{}", url::query(&place.path, &pairs), place.anchor), label)
    };
    (total > size).then(|| {
        let [from, to, all] = [number.saturating_sub(1) * size + 1, total.min(number * size), total].map(words::number);
        let links = parts![
            muted(format!("{from} to {to} of {all}")),
            (number > 1).then(|| turn(number - 1, "Previous")),
            (number * size < total).then(|| turn(number + 1, "Next")),
        ];
        // The pagers of one page need different names.
        let of_list = parameter.strip_suffix("-page").map(|list| format!(" of {list}")).unwrap_or_default();
        nav("pager", &format!("Pages{of_list}"), links)
    })
}
