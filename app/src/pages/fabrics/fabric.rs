//! `/fabrics/NAME?q=&show=&page=`.
//!
//! - `POST /fabrics/NAME/resume {yes}`, `/approve {yes, revision}`, `/stop` and `/delete`
//! - `POST /fabrics/NAME/destroy-code {only_removed}`, which answers with the review

use std::collections::{HashMap, HashSet};

use super::{Member, MemberStatus, Status, Summary, looks, members};
use crate::ui::{graph::Node, *};
use crate::{Form, Permit, Shell};

const LONGEST_PATH_SHOWN: usize = 40;
const MOST_TO_APPROVE_SHOWN: usize = 30;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub fabric: Summary,
    /// Wave by wave.
    pub members: Vec<Member>,
    pub critical_path: Vec<String>,
    /// Which members the table lists: `attention`, `running`, `waiting`, `done`, `critical`, or else all.
    pub show: String,
    /// What the event stream says as long as the page is up to date.
    pub live_status: String,
    /// To update, stop or delete it.
    pub steer: Permit,
    pub resume: Permit,
    pub tear_down: Permit,
    pub prune: Permit,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let fabric = &model.fabric;
    let end = fabric.ended_at.filter(|_| matches!(fabric.status, Status::Built | Status::Destroyed));
    let facts = Facts::default()
        .with("Environment", &fabric.environment)
        .with("Owner", &fabric.owner)
        .with("Revision", fabric.revision.to_string())
        .with("Started", time::relative(shell.now, fabric.started_at))
        .maybe("Took", end.map(|end| time::duration(end - fabric.started_at)));
    Page::new(shell, &fabric.name)
        .under("Fabrics", "/fabrics")
        .badge(looks::badge(fabric.status))
        .lead(lead(model))
        .actions(actions(shell, model))
        .live(Some(url::fabric(&fabric.name, "/events")), &model.live_status)
        .render(parts![
            swapped("progress", looks::progress(fabric)),
            div("fabric-facts", facts),
            lifetime(shell, fabric),
            approval(shell, model),
            pruning(shell, model),
            resuming(shell, model),
            section("Order", parts![swapped("graph", drawing(model)), swapped("path", path(model))]),
            members::listed(shell, model),
        ])
}

fn lead(model: &Model) -> String {
    let with = |statuses: &'static [MemberStatus]| model.members.iter().filter(|it| statuses.contains(&it.status));
    match model.fabric.status {
        Status::Building => "Each member starts as soon as those that it needs are built.".to_owned(),
        Status::TearingDown => "Each member is destroyed as soon as those that need it are gone.".to_owned(),
        Status::Failed => {
            let failed = words::count(with(&[MemberStatus::Failed]).count(), "member");
            let blocked = model.members.iter().filter(|member| !member.blocked_by.is_empty()).count();
            format!("{failed} failed, with {} waiting behind.", words::number(blocked))
        }
        Status::Waiting => {
            let paused = with(&[MemberStatus::NeedsOwner, MemberStatus::NeedsConfirmation]);
            let mut services: Vec<String> = paused.map(|member| member.service.clone()).collect();
            services.sort();
            services.dedup();
            match services.len() {
                ..=3 => {
                    format!("Waiting for an owner of {}. It then goes on by itself.", words::join(&services, "and"))
                }
                many => format!("Waiting for the owners of {many} services. It then goes on by itself."),
            }
        }
        Status::Stopped => "It starts no more members.".to_owned(),
        Status::Built => "Every member is built.".to_owned(),
        Status::Destroyed => "Nothing of it is left but its empty workspaces and their runs.".to_owned(),
    }
}

fn actions(shell: &Shell, model: &Model) -> Html {
    let (name, status) = (&model.fabric.name, model.fabric.status);
    let send = |tail, button: Button| post_button(shell, &url::fabric(name, tail), button);
    let label = if status == Status::Destroyed { "Build again" } else { "Update from a file" };
    let update = action_link("button", &url::query("/fabrics/new", &[("name", name)]), label, &model.steer);
    let may_stop = matches!(status, Status::Building | Status::TearingDown | Status::Waiting);
    let end = match status {
        Status::Destroyed => send("/delete", button("Delete with its workspaces").disabled_unless(&model.steer)),
        _ => send("/destroy-code", button("Tear down…").disabled_unless(&model.tear_down)),
    };
    parts![update, may_stop.then(|| send("/stop", button("Stop").disabled_unless(&model.steer))), end].html()
}

fn lifetime(shell: &Shell, fabric: &Summary) -> Option<Html> {
    let lifetime = fabric.lifetime.filter(|_| fabric.status != Status::Destroyed)?;
    let end = time::relative(shell.now, lifetime.destroy_at);
    Some(match lifetime.retry_at {
        Some(at) => {
            let next = paragraph(parts!["Its states are kept. Next try ", time::relative(shell.now, at), "."]);
            notice(Tone::Danger, "It could not destroy itself", next)
        }
        None if lifetime.destroy_at <= shell.now => {
            notice(Tone::Warning, "It has expired, and is destroying itself", "")
        }
        None if lifetime.expires_at <= shell.now => {
            let next = paragraph(parts!["It takes only a destroy, and destroys itself ", end, "."]);
            notice(Tone::Warning, "It has expired", next)
        }
        None => div(
            "stack",
            parts![
                time::countdown(shell.now, lifetime.expires_at, lifetime.expires_at - lifetime.since),
                detail(parts!["After that it takes only a destroy. It destroys itself ", end, "."]),
            ],
        ),
    })
}

fn in_advance(scope: &str) -> Html {
    let about = "Wherever you could confirm. A plan that destroys anything still stops for its code.";
    Fields::new(scope, &Form::default()).checkbox("yes", "Apply without asking", about)
}

fn approval(shell: &Shell, model: &Model) -> Option<Html> {
    let yours = model.members.iter().filter(|member| member.awaits_approval && member.is_yours);
    let (fabric, names) = (&model.fabric, yours.map(|member| member.name.clone()).collect::<Vec<_>>());
    let form = parts![
        paragraph(parts![
            format!(
                "{} asks to run code in your services. Open each member to see its code and variables: ",
                fabric.owner
            ),
            looks::links(&fabric.name, &names, MOST_TO_APPROVE_SHOWN),
            ".",
        ]),
        fabric.lifetime.map(|_| paragraph("They will destroy themselves with the fabric, and ask nobody.")),
        hidden("revision", &fabric.revision.to_string()),
        in_advance("approve"),
        buttons(button(&format!("Approve {}", words::count(names.len(), "member"))).primary()),
    ];
    (!names.is_empty())
        .then(|| div("gate", section("Approval", post(shell, &url::fabric(&fabric.name, "/approve"), form))))
}

fn pruning(shell: &Shell, model: &Model) -> Option<Html> {
    let removed = model.members.iter().filter(|it| it.is_removed && it.status == MemberStatus::NeedsOwner);
    let (name, names) = (&model.fabric.name, removed.map(|member| member.name.clone()).collect::<Vec<_>>());
    let form = parts![
        paragraph(parts![
            "The file no longer has ",
            looks::links(name, &names, 10),
            ". Nothing is destroyed without a code."
        ]),
        hidden("only_removed", "on"),
        buttons(button("Review what would be destroyed").permit(&model.prune)),
    ];
    (!names.is_empty() && !model.fabric.is_teardown)
        .then(|| div("gate", section("Removed members", post(shell, &url::fabric(name, "/destroy-code"), form))))
}

fn resuming(shell: &Shell, model: &Model) -> Option<Html> {
    let fabric = &model.fabric;
    let form = parts![
        paragraph(
            "Members that are done stay as they are. One that failed tries again with its branch's newest commit."
        ),
        (!fabric.is_teardown).then(|| in_advance("resume")),
        buttons(button("Resume").primary().permit(&model.resume)),
    ];
    let has_expired = !fabric.is_teardown && fabric.lifetime.is_some_and(|lifetime| lifetime.expires_at <= shell.now);
    let has_failure = model.members.iter().any(|member| member.status == MemberStatus::Failed);
    ((has_failure || fabric.status == Status::Stopped) && !has_expired)
        .then(|| div("gate", section("Go on", post(shell, &url::fabric(&fabric.name, "/resume"), form))))
}

fn drawing(model: &Model) -> Html {
    let critical: HashSet<&String> = model.critical_path.iter().collect();
    let positions: HashMap<&String, usize> = model.members.iter().zip(0..).map(|(it, at)| (&it.name, at)).collect();
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for (at, member) in model.members.iter().enumerate() {
        let (tone, word) = looks::look(member);
        nodes.push(Node {
            label: member.name.clone(),
            note: word.to_owned(),
            href: Some(looks::member_url(&model.fabric.name, &member.name)),
            tone: Some(tone),
            is_marked: critical.contains(&member.name),
        });
        edges.extend(member.needs.iter().filter_map(|need| Some((*positions.get(need)?, at))));
    }
    graph::graph("The members and what each needs", &nodes, &edges)
}

fn path(model: &Model) -> Html {
    let critical: HashSet<&String> = model.critical_path.iter().collect();
    let took: Option<i64> = model.members.iter().filter(|it| critical.contains(&it.name)).map(|it| it.took).sum();
    let length = took.map(|took| format!(" It took {} of work.", time::duration(took)));
    let names = looks::links(&model.fabric.name, &model.critical_path, LONGEST_PATH_SHOWN);
    paragraph(parts![strong("Critical path"), ", outlined above: ", names, ".", length])
}
