//! A list that is filtered, sorted and paged by the query of the page's own address.

use url::form_urlencoded;

use super::{
    Fields, Html, Part, button, each, filters, hidden, labelled, link, none,
    paging::{self, Place},
    table,
    url::query,
};
use crate::{Form, Pages, Shell};

const PAGE_SIZE: usize = 100;
/// A list of up to this many is read faster than filtered.
const SHORT: usize = 20;

/// The names of a list's parameters: for its filter, its order and its page.
pub type Parameters = [&'static str; 3];
const USUAL: Parameters = ["q", "sort", "page"];

struct Asked {
    parameters: Parameters,
    /// What the page's other lists were asked for.
    of_others: Vec<(String, String)>,
    text: String,
    sort: String,
    page: usize,
}

impl Asked {
    fn of(shell: &Shell, parameters: Parameters) -> Self {
        let query = shell.path.split_once('?').unwrap_or_default().1;
        let [text, sort, page] = parameters.map(|name| {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
            found.map(|(_, value)| value.trim().to_owned()).unwrap_or_default()
        });
        let is_of_another = |name: &str| {
            !parameters.contains(&name) && name.rsplit('-').next().is_some_and(|ending| USUAL.contains(&ending))
        };
        let of_others = form_urlencoded::parse(query.as_bytes()).into_owned().filter(|(name, _)| is_of_another(name));
        Self { parameters, of_others: of_others.collect(), text, sort, page: page.parse().unwrap_or(1) }
    }

    /// The part of the query that this list's controls leave as it is.
    fn kept<'a>(&'a self, place: &Place<'a>) -> Vec<(&'a str, &'a str)> {
        let of_others = self.of_others.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        place.keep.iter().copied().chain(of_others).collect()
    }
}

/// What the viewer has typed in the filter, and the order that they chose: for links that keep both.
pub fn asked(shell: &Shell) -> [String; 2] {
    let Asked { text, sort, .. } = Asked::of(shell, USUAL);
    [text, sort]
}

pub struct Listing<'a, T> {
    asked: Asked,
    items: Vec<&'a T>,
    is_long: bool,
    filter_by: &'static str,
    /// Each with its value in the query.
    orders: Vec<(String, &'static str)>,
}

/// The items of one page, and the controls that reach the rest.
pub struct Window<'a, T> {
    pub items: Vec<&'a T>,
    pub filter: Option<Html>,
    pub pager: Option<Html>,
}

impl<'a, T> Listing<'a, T> {
    /// `order` names the order in which the items come.
    pub fn new(shell: &Shell, items: impl IntoIterator<Item = &'a T>, order: &'static str) -> Self {
        Self::with_parameters(USUAL, shell, items, order)
    }

    /// For a further list of a page, with the names that `parameters!` makes.
    pub fn with_parameters(
        parameters: Parameters,
        shell: &Shell,
        items: impl IntoIterator<Item = &'a T>,
        order: &'static str,
    ) -> Self {
        let items = Vec::from_iter(items);
        let (asked, orders) = (Asked::of(shell, parameters), vec![(String::new(), order)]);
        Self { asked, is_long: items.len() > SHORT, items, filter_by: "", orders }
    }

    /// Keeps the items of which one text holds what was typed, in any case. `by` completes "Filter by".
    pub fn filter<I: IntoIterator<Item = &'a String>>(mut self, by: &'static str, texts: impl Fn(&'a T) -> I) -> Self {
        let wanted = self.asked.text.to_lowercase();
        if !wanted.is_empty() {
            self.items.retain(|item| texts(item).into_iter().any(|text| text.to_lowercase().contains(&wanted)));
        }
        Self { filter_by: by, ..self }
    }

    /// Offers another order. Items with equal keys stay in the first.
    pub fn sort<K: Ord>(mut self, label: &'static str, key: impl Fn(&'a T) -> K) -> Self {
        let value = label.to_lowercase().replace(' ', "-");
        if value == self.asked.sort {
            self.items.sort_by_key(|item| key(item));
        }
        self.orders.push((value, label));
        self
    }

    pub fn items(&self) -> &[&'a T] {
        &self.items
    }

    pub fn only(mut self, is_wanted: impl Fn(&T) -> bool) -> Self {
        self.items.retain(|item| is_wanted(item));
        self
    }

    /// A page's number that is out of range gives the nearest page.
    pub fn at(self, place: &Place) -> Window<'a, T> {
        let total = self.items.len();
        let number = self.asked.page.clamp(1, total.div_ceil(PAGE_SIZE).max(1));
        let orders: Vec<_> = self.orders.iter().map(|(value, label)| (value.as_str(), *label)).collect();
        Window {
            items: self.items.into_iter().skip((number - 1) * PAGE_SIZE).take(PAGE_SIZE).collect(),
            filter: controls(&self.asked, self.is_long, self.filter_by, &orders, place),
            pager: pager(&self.asked, Pages { number, size: PAGE_SIZE, total }, place),
        }
    }
}

impl<'a, T> Window<'a, T> {
    /// For a list that the database has filtered, sorted and cut.
    pub fn of_page(
        shell: &Shell,
        items: &'a [T],
        pages: Pages,
        (filter_by, orders): (&str, &[(&str, &str)]),
        place: &Place,
    ) -> Self {
        let asked = Asked::of(shell, USUAL);
        let filter = controls(&asked, pages.total > SHORT, filter_by, orders, place);
        Self { items: items.iter().collect(), filter, pager: pager(&asked, pages, place) }
    }

    /// The controls around what `show` makes of the items, if any match.
    pub fn around(self, show: impl FnOnce(Vec<&'a T>) -> Html) -> Html {
        let otherwise = if self.filter.is_some() { "Nothing matches this filter." } else { "There are none." };
        let body = if self.items.is_empty() { none(otherwise) } else { show(self.items) };
        parts![self.filter, body, self.pager].html()
    }

    pub fn table(self, headings: &[&str], row: impl Fn(&'a T) -> Vec<Html>) -> Html {
        self.around(|items| table(headings, items.into_iter().map(row)))
    }
}

fn controls(asked: &Asked, is_long: bool, filter_by: &str, orders: &[(&str, &str)], place: &Place) -> Option<Html> {
    let ([text, sort, _], is_changed) = (asked.parameters, !(asked.text.is_empty() && asked.sort.is_empty()));
    let form = Form::default().with(text, &asked.text).with(sort, &asked.sort);
    let (fields, at) = (Fields::new("browse", &form), |path: &str| format!("{path}#{}", place.anchor));
    (is_long || is_changed).then(|| {
        let kept = asked.kept(place);
        let body = parts![
            each(&kept, |(name, value)| hidden(name, value)),
            fields.text(text, &format!("Filter by {filter_by}")),
            (orders.len() > 1).then(|| fields.select(sort, "Sort by", labelled(orders))),
            button("Filter"),
            is_changed.then(|| link(&at(&query(&place.path, &kept)), "Clear")),
        ];
        filters(&at(&place.path), body)
    })
}

fn pager(asked: &Asked, pages: Pages, place: &Place) -> Option<Html> {
    let [text, sort, page] = asked.parameters;
    let keep = [asked.kept(place), vec![(text, asked.text.as_str()), (sort, asked.sort.as_str())]].concat();
    paging::by_number_in(page, &Place { path: place.path.clone(), keep: &keep, ..*place }, pages)
}
