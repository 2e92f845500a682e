//! `/access?view=yours|review|all&status=&before=`.

use crate::ui::*;
use crate::{Form, Paging, RequestStatus, RequestSummary, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub view: View,
    pub status: Option<RequestStatus>,
    /// Newest first.
    pub requests: Vec<RequestSummary>,
    /// How many requests wait for the viewer's review.
    pub to_review: usize,
    pub paging: Paging,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Yours,
    Review,
    All,
}

impl View {
    pub fn parse(word: &str) -> Self {
        [Self::Review, Self::All].into_iter().find(|view| view.as_str() == word).unwrap_or_default()
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Yours => "yours",
            Self::Review => "review",
            Self::All => "all",
        }
    }
}

/// `current` is absent on the tab of operations.
pub(super) fn tabs(current: Option<View>, to_review: usize) -> Vec<(String, String, bool)> {
    let review = if to_review == 0 { "To review".into() } else { format!("To review ({to_review})") };
    let views = [(View::Yours, "Yours".to_owned()), (View::Review, review), (View::All, "All".to_owned())];
    let views =
        views.map(|(view, label)| (label, url::query("/access", &[("view", view.as_str())]), Some(view) == current));
    views.into_iter().chain([("Operations".to_owned(), "/operations".to_owned(), current.is_none())]).collect()
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let lead = match model.to_review {
        0 => "Access is asked for, reviewed by someone else, and ends by itself.".into(),
        some => format!("You have {} to review.", words::count(some, "request")),
    };
    let status = model.status.map_or("", RequestStatus::as_str);
    let has_filter = model.view != View::Review && (model.status.is_some() || !model.requests.is_empty());
    Page::new(shell, "Access")
        .lead(lead)
        .actions(primary_link("/access/new", "Request access"))
        .tabs(&tabs(Some(model.view), model.to_review))
        .render(parts![
            has_filter.then(|| filter(model.view, status)),
            if model.requests.is_empty() { nothing_found(model) } else { rows(shell, &model.requests) },
            paging::by_cursor("/access", &[("view", model.view.as_str()), ("status", status)], &model.paging),
        ])
}

fn filter(view: View, status: &str) -> Html {
    let statuses = RequestStatus::ALL.map(|status| (status.as_str(), access::look(status).1));
    let choices = labelled(&[&[("", "Any status")], statuses.as_slice()].concat());
    let form = Form::default().with("status", status);
    let field = Fields::new("filter", &form).select("status", "Status", choices);
    filters("/access", parts![hidden("view", view.as_str()), field, button("Filter")])
}

fn nothing_found(model: &Model) -> Html {
    const CLI: &str = "lockhouse access request --service ID --role NAME --for 1h --reason TEXT";
    match model.view {
        _ if model.status.is_some() || model.paging.has_newer => none("No request matches."),
        View::Review => {
            let text = "Requests appear here when you are a reviewer of their service.";
            empty("Nothing to review", text, nothing(), Some("lockhouse access list"))
        }
        View::Yours | View::All => {
            let text = "Ask for a role on a service for as long as the job takes. It is removed when the time is up.";
            empty("No requests yet", text, nothing(), Some(CLI))
        }
    }
}

pub(super) fn rows(shell: &Shell, requests: &[RequestSummary]) -> Html {
    let now = shell.now;
    let rows = requests.iter().map(|request| {
        parts![
            parts![
                row_link(&url::request(&request.id, ""), access::title(request)),
                access::glass_mark(request),
                detail(words::clip(&request.reason, 120))
            ],
            parts![&request.requester, detail(time::relative(now, request.created_at))],
            access::badge(request),
            access::countdown_to_extend(shell, request).unwrap_or_else(|| access::period(request).html()),
        ]
    });
    table(&["Request", "Asked by", "Status", "Period"], rows)
}
