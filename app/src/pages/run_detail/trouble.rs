//! Failures and interrupted applies, with the way out of each.

use super::{Failure, Interruption, Model, Progress, ResourceEvent};
use crate::Shell;
use crate::ui::*;

const MOST_EVENTS: usize = 500;

pub fn failure(shell: &Shell, model: &Model, failure: &Failure) -> Html {
    let (first, rest) = failure.message.trim().split_once('\n').unwrap_or((failure.message.trim(), ""));
    let body = parts![
        filled(rest.trim_matches('\n')).map(|rest| div("value", words::clip(rest, 4000))),
        filled(&failure.next_step).map(|step| paragraph(parts![
            strong("Next step: "),
            prose(step),
            failure.has_link.then(|| parts![" ", link(&url::run(&model.run.id, "/help"), "Read more")])
        ])),
        detail(parts![
            "Failure class ",
            code(&failure.class),
            failure.place.as_ref().map(|place| parts![" at ", code(place)])
        ]),
    ];
    let title = prose(&words::sentence(&words::clip(first, 1000)));
    parts![notice(Tone::Danger, title, body), (failure.class == "foreign_backend").then(|| offers(shell, model))].html()
}

fn offers(shell: &Shell, model: &Model) -> Html {
    let offer = |title: &str, text: &str, tail, press: Button| {
        let form = post_button(shell, &url::run(&model.run.id, tail), press.permit(&model.resolve));
        div("stack", parts![strong(title), paragraph(text), form])
    };
    let take_over = offer(
        "The infrastructure already exists",
        "Lockhouse copies the state from the backend that the code names. Stop applying from anywhere else afterwards.",
        "/take-over",
        button("Take over the state").primary(),
    );
    let start_empty = offer(
        "Nothing has been built yet",
        "Lockhouse ignores that backend and starts with no state. The plan will create every resource.",
        "/start-empty",
        button("Start with an empty state"),
    );
    div("gate", section("Choose where the state comes from", div("offers", parts![take_over, start_empty])))
}

pub fn interruption(shell: &Shell, model: &Model, interruption: &Interruption) -> Html {
    let mut events: Vec<_> = interruption.events.iter().collect();
    events.sort_by_key(|event| event.recorded);
    let unrecorded = events.iter().filter(|event| !event.recorded).count();
    let warning = (unrecorded > 0).then(|| {
        let title = format!("The state does not record what happened to {}", words::count(unrecorded, "resource"));
        let text =
            "Check each at its provider. Import or delete whatever was created, or the next plan will create it again.";
        let import = (interruption.importable > 0).then(|| {
            let form = url::query(&url::workspace(&model.run.workspace, "/import"), &[("run", &model.run.id)]);
            buttons(button_link(&form, &format!("Import {}", words::count(interruption.importable, "created object"))))
        });
        notice(Tone::Danger, title, parts![paragraph(text), import])
    });
    let recovery = interruption.recovery_version.map(|number| {
        let review = link(&state::version_url(&model.run.workspace, number, ""), format!("Review version {number}"));
        let text = paragraph(parts!["It may record more than the current state does. ", review]);
        notice(Tone::Warning, "The engine left a recovery copy of the state", text)
    });
    let stopping = interruption.stopping.then(|| {
        let text =
            parts!["It may yet leave a recovery copy of the state. ", link(&url::run(&model.run.id, ""), "Look again")];
        notice(Tone::Warning, "The engine is still stopping", paragraph(text))
    });
    let seen = if events.is_empty() {
        none("The engine reported no work on any resource before it was cut off.")
    } else {
        table(
            &["Resource", "Action", "Last seen", "In the state"],
            events.iter().take(MOST_EVENTS).map(|event| cells(event)),
        )
    };
    let rest = (events.len() > MOST_EVENTS)
        .then(|| detail(format!("The first {MOST_EVENTS} are shown. The log has them all.")));
    parts![
        stopping,
        warning,
        recovery,
        section("What the apply had done", parts![seen, rest]),
        resolve(shell, model, interruption)
    ]
    .html()
}

fn cells(event: &ResourceEvent) -> Vec<Html> {
    let progress = match event.progress {
        Progress::Started => status(Tone::Warning, "Started"),
        Progress::Done => status(Tone::Ok, "Done"),
        Progress::Failed => status(Tone::Danger, "Failed"),
    };
    let recorded = if event.recorded { status(Tone::Ok, "Recorded") } else { status(Tone::Danger, "Not recorded") };
    parts![code(&event.address), diff::action(event.action, diff::Tense::Planned), progress, recorded]
}

fn resolve(shell: &Shell, model: &Model, interruption: &Interruption) -> Html {
    if let Some(act) = &interruption.resolved {
        let title = parts![format!("Resolved by {} ", act.by), time::relative(shell.now, act.at)];
        return notice(Tone::Ok, title, filled(&act.comment).map(|comment| div("written", comment)));
    }
    let fields = Fields::new("resolve", &model.form);
    let choices = [
        ("true", "Use the recovery copy", "It records what the apply did before it was cut off."),
        ("false", "Keep the current state", "The next plan will not know what the apply did."),
    ];
    let form = parts![
        paragraph("Resolving frees the workspace for new runs. It changes no infrastructure."),
        interruption.recovery_version.map(|_| fieldset("State", fields.radios("use_recovery", &choices))),
        fields.area("comment", "What did you check?", 2).required(),
        buttons(button("Resolve and free the workspace").primary().permit(&model.resolve)),
    ];
    div("gate", section("Resolve", post(shell, &url::run(&model.run.id, "/resolve"), form)))
}
