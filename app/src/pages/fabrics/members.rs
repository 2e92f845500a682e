//! The table of a fabric's members, a page at a time.

use super::{Member, MemberStatus, fabric::Model, looks};
use crate::Form;
use crate::ui::*;

const PAGE_SIZE: usize = 100;
const VIEWS: [(&str, &str); 6] = [
    ("", "All"),
    ("attention", "Need a person"),
    ("running", "Running"),
    ("waiting", "Waiting"),
    ("done", "Done"),
    ("critical", "Critical path"),
];

fn needs_a_person(member: &Member) -> bool {
    matches!(member.status, MemberStatus::Failed | MemberStatus::NeedsOwner | MemberStatus::NeedsConfirmation)
}

fn is_in(view: &str, model: &Model, member: &Member) -> bool {
    match view {
        "attention" => needs_a_person(member),
        "running" => member.status == MemberStatus::Running,
        "waiting" => member.status == MemberStatus::Waiting,
        "done" => member.status == MemberStatus::Done,
        "critical" => model.critical_path.contains(&member.name),
        _ => true,
    }
}

pub fn listed(model: &Model) -> Html {
    let (path, q, show) = (url::fabric(&model.fabric.name, ""), model.browse.q.trim(), model.show.as_str());
    let address =
        |show: &str, page: &str| format!("{}#members", url::query(&path, &[("q", q), ("show", show), ("page", page)]));
    let wanted = q.to_lowercase();
    let has_text =
        |member: &&Member| [&member.name, &member.service].iter().any(|it| it.to_lowercase().contains(&wanted));
    let mut matching: Vec<&Member> = model.members.iter().filter(has_text).collect();
    let chips = each(VIEWS, |(view, label)| {
        let count = words::number(matching.iter().filter(|member| is_in(view, model, member)).count());
        nav_link(&address(view, ""), view == show, format!("{label} ({count})"))
    });
    matching.retain(|member| is_in(show, model, member));
    matching.sort_by_key(|member| (!needs_a_person(member), member.status != MemberStatus::Running));

    let last = matching.len().div_ceil(PAGE_SIZE).max(1);
    let page = model.browse.page.clamp(1, last);
    let pager = (last > 1).then(|| {
        let turn = |to: usize, label| button_link(&address(show, &to.to_string()), label);
        let links = parts![
            muted(format!("Page {page} of {last}")),
            (page > 1).then(|| turn(page - 1, "Previous")),
            (page < last).then(|| turn(page + 1, "Next")),
        ];
        nav("pager", "Pages", links)
    });
    let rows = matching.iter().skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE).map(|member| row(model, member));
    let rows = match matching.is_empty() {
        true => none("No member matches."),
        false => table(&["Member", "Wave", "Status", "Waits for", "Took"], rows),
    };
    let filter = (model.members.len() > 20 || !q.is_empty()).then(|| {
        let field = Fields::new("members", &Form::default().with("q", q)).text("q", "Filter by member or service");
        filters(&format!("{path}#members"), parts![hidden("show", show), field, button("Filter")])
    });
    section("Members", parts![filter, swapped("members", parts![nav("chips", "Members", chips), rows, pager])])
}

fn row(model: &Model, member: &Member) -> Vec<Html> {
    let about = format!("{}{}", member.service, if member.is_removed { ", removed from the file" } else { "" });
    parts![
        parts![row_link(&looks::member_url(&model.fabric.name, &member.name), &member.name), detail(about)],
        member.wave.to_string(),
        looks::member_status(member),
        looks::hindrance(&model.fabric, member),
        member.took.filter(|_| member.status == MemberStatus::Done).map(time::duration),
    ]
}
