//! The table of a fabric's members, a page at a time.

use super::{Member, MemberStatus, fabric::Model, looks};
use crate::Shell;
use crate::ui::*;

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

pub fn listed(shell: &Shell, model: &Model) -> Html {
    let (path, show, [q, sort]) = (url::fabric(&model.fabric.name, ""), model.show.as_str(), listing::asked(shell));
    let mut members = Vec::from_iter(&model.members);
    members.sort_by_key(|member| (!needs_a_person(member), member.status != MemberStatus::Running));
    let listing = Listing::new(shell, members, "Urgent first")
        .filter("member or service", |it| [&it.name, &it.service])
        .sort("Wave", |it| it.wave)
        .sort("Name", |it| &it.name);
    let chips = each(VIEWS, |(view, label)| {
        let count = words::number(listing.items().iter().filter(|member| is_in(view, model, member)).count());
        let address = url::query(&path, &[("q", &q), ("sort", &sort), ("show", view)]);
        nav_link(&format!("{address}#members"), view == show, format!("{label} ({count})"))
    });
    let place = paging::Place { path, keep: &[("show", show)], anchor: "members" };
    let mut window = listing.only(|member| is_in(show, model, member)).at(&place);
    // Outside the part that is drawn again, so that nobody's typing is lost.
    let filter = window.filter.take();
    let rows = window.table(&["Member", "Wave", "Status", "Waits for", "Took"], |member| row(model, member));
    section("Members", parts![filter, swapped("members", parts![nav("chips", "Members", chips), rows])])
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
