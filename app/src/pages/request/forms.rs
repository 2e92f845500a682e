//! What can be done with a request.

use super::Model;
use crate::ui::*;
use crate::{RequestStatus, Shell};

pub(super) fn decide(shell: &Shell, model: &Model) -> Html {
    let (request, fields) = (&model.request, Fields::new("review", &model.form));
    let hint = format!("Leave it empty to approve the full {}.", time::duration(request.period));
    let inputs = model.decide.is_allowed().then(|| {
        parts![
            fields.area("comment", "Comment", 2).optional(),
            div("short", fields.text("period", "Shorter period").mono().optional().hint(&hint))
        ]
    });
    let controls = parts![
        button("Approve").primary().disabled_unless(&model.decide),
        button("Deny").posts_to(url::request(&request.id, "/deny")).disabled_unless(&model.decide),
        model.decide.reason().map(why_not),
    ];
    div(
        "gate",
        section("Decision", post(shell, &url::request(&request.id, "/approve"), parts![inputs, buttons(controls)])),
    )
}

pub(super) fn sign_off(shell: &Shell, model: &Model) -> Html {
    let request = &model.request;
    let trail = url::query("/audit", &[("service", &request.service), ("actor", &request.requester)]);
    let lead = paragraph(parts![
        "Check that the emergency called for it, and ",
        link(&trail, format!("what {} did in Lockhouse", request.requester)),
        "."
    ]);
    let comment = model
        .sign_off
        .is_allowed()
        .then(|| Fields::new("sign-off", &model.form).area("comment", "What you found", 2).optional());
    let form = post(
        shell,
        &url::request(&request.id, "/sign-off"),
        parts![comment, buttons(button("Sign off").primary().permit(&model.sign_off))],
    );
    div("gate", section("Sign-off", parts![model.sign_off.is_allowed().then_some(lead), form]))
}

pub(super) fn end(shell: &Shell, model: &Model, is_own: bool) -> Option<Html> {
    let (status, is_scheduled) = (model.request.status, model.request.starts_at.is_some());
    let (title, label, tail, permit) = match is_own {
        true if status == RequestStatus::Pending || is_scheduled => {
            ("No longer needed", "Cancel request", "/release", &model.release)
        }
        true => ("Finished early", "Release access", "/release", &model.release),
        false if status == RequestStatus::Pending => return None,
        false => ("End this access", "Revoke access", "/revoke", &model.revoke),
    };
    let comment = permit.is_allowed().then(|| Fields::new("end", &model.form).area("comment", "Comment", 2).optional());
    let form = parts![comment, buttons(button(label).permit(permit))];
    Some(section(title, post(shell, &url::request(&model.request.id, tail), form)))
}
