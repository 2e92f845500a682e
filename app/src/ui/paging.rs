//! Long lists, a page at a time.

use super::{Fields, Html, button, button_link, filters, muted, nav, url, words};
use crate::{Browse, Form, Pages, Paging};

const PAGE_SIZE: usize = 100;

/// Links of a list paged by cursor. `pairs` are the filters to keep.
pub fn by_cursor(path: &str, pairs: &[(&str, &str)], paging: &Paging) -> Option<Html> {
    let newest = paging.has_newer.then(|| button_link(&url::query(path, pairs), "Newest"));
    let older = paging.older.as_deref().map(|before| {
        let pairs = [pairs, &[("before", before)]].concat();
        button_link(&url::query(path, &pairs), "Older")
    });
    (newest.is_some() || older.is_some()).then(|| nav("pager", "Pages", parts![newest, older]))
}

/// The part of a list of resources that is on this page, and the controls that reach the rest.
pub struct Window<'a, T> {
    pub items: Vec<&'a T>,
    pub filter: Option<Html>,
    pub pager: Option<Html>,
}

/// Where a list is shown: the page's path, the query to keep, and the section to come back to.
pub struct Place<'a> {
    pub path: String,
    pub keep: &'a [(&'static str, &'a str)],
    pub anchor: &'static str,
}

pub fn window<'a, T>(all: Vec<&'a T>, address: fn(&T) -> &str, browse: &Browse, place: &Place) -> Window<'a, T> {
    let wanted = browse.q.trim().to_lowercase();
    let filter = (all.len() > 20 || !wanted.is_empty()).then(|| {
        let form = Form::default().with("q", &browse.q);
        let kept = super::each(place.keep, |(name, value)| super::hidden(name, value));
        let field = Fields::new("browse", &form).text("q", "Filter by address").mono();
        filters(&format!("{}#{}", place.path, place.anchor), parts![kept, field, button("Filter")])
    });
    let matching: Vec<_> = all.into_iter().filter(|item| address(item).to_lowercase().contains(&wanted)).collect();
    let total = matching.len();
    let pages = Pages { number: browse.page.clamp(1, total.div_ceil(PAGE_SIZE).max(1)), size: PAGE_SIZE, total };
    let items = matching.into_iter().skip((pages.number - 1) * PAGE_SIZE).take(PAGE_SIZE).collect();
    let keep = [place.keep, &[("q", browse.q.as_str())]].concat();
    Window { items, filter, pager: by_number(&Place { path: place.path.clone(), keep: &keep, ..*place }, pages) }
}

/// Links of a list with numbered pages, if it has several.
pub fn by_number(place: &Place, Pages { number, size, total }: Pages) -> Option<Html> {
    let turn = |to: usize, label| {
        let to = to.to_string();
        let pairs = [place.keep, &[("page", &to)]].concat();
        button_link(&format!("{}#{}", url::query(&place.path, &pairs), place.anchor), label)
    };
    (total > size).then(|| {
        let [from, to, all] = [number.saturating_sub(1) * size + 1, total.min(number * size), total].map(words::number);
        let links = parts![
            muted(format!("{from} to {to} of {all}")),
            (number > 1).then(|| turn(number - 1, "Previous")),
            (number * size < total).then(|| turn(number + 1, "Next")),
        ];
        nav("pager", "Pages", links)
    })
}
