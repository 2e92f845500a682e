//! `/access/new`, then `/access/new?service=ID`. Any field in the query fills the form in.
//!
//! - `POST /access/new {service, role (repeated), period, reason, start, break_glass}`

use crate::ui::*;
use crate::{Form, Permit, Role, Shell};

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The services to choose from.
    pub services: Vec<Offer>,
    /// The service named in the query or the form.
    pub chosen: Option<Offer>,
    pub form: Form,
}

/// What a service lets people ask for.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub service: String,
    pub roles: Vec<Role>,
    /// Principals who can approve, such as `group:payments-leads`.
    pub reviewers: Vec<String>,
    pub max_period: i64,
    /// The lowest of the roles' own limits.
    pub fits_every_role: i64,
    /// The roles that can be taken by break-glass, and the channels that hear of it.
    pub glass_roles: Vec<String>,
    pub alerted: Vec<String>,
    pub request: Permit,
}

const MINUTE: i64 = 60_000;

pub fn render(shell: &Shell, model: &Model) -> String {
    let Some(offer) = &model.chosen else {
        let page = Page::new(shell, "Request access").under("Access", "/access").errors(&model.form);
        return page.lead("Choose the service that you need to reach.").render(services(
            shell,
            &model.services,
            model.form.is_checked("break_glass"),
        ));
    };
    let reviewers = words::any_of(&offer.reviewers, "a reviewer");
    let facts = Facts::default()
        .with("Service", link(&url::service(&offer.service, ""), &offer.service))
        .with("Who can approve", parts![tags(&offer.reviewers, "None named"), detail("Never the person who asks.")])
        .with("Longest period", time::duration(offer.max_period));
    Page::new(shell, &format!("Request access to {}", offer.service))
        .under("Access", "/access")
        .under("Choose a service", "/access/new")
        .lead(match model.form.is_checked("break_glass") && !offer.glass_roles.is_empty() {
            true => "Say why, and you have access at once. It ends by itself.".to_owned(),
            false => format!("The request goes to {reviewers}. Access ends by itself."),
        })
        .errors(&model.form)
        .facts(facts)
        .render(if offer.roles.is_empty() {
            let text = "Its owners can add one to the service's file.";
            empty(
                "This service offers no roles",
                text,
                button_link(&url::service(&offer.service, ""), "See its owners"),
                None,
            )
        } else {
            form(shell, offer, &model.form)
        })
}

fn services(shell: &Shell, offers: &[Offer], is_urgent: bool) -> Html {
    if offers.is_empty() {
        let text = "No service offers you a role. A service's owners decide who may ask.";
        return empty("Nothing to request", text, button_link("/services", "See the services"), None);
    }
    let row = |offer: &Offer| {
        let roles: Vec<_> = offer.roles.iter().map(|role| role.name.clone()).collect();
        let name = parts![
            row_link(
                &if is_urgent { url::break_glass(&offer.service) } else { url::ask_for_access(&offer.service) },
                &offer.service
            ),
            offer.request.reason().map(|why| detail(why_not(why)))
        ];
        parts![name, tags(&roles, "None"), time::duration(offer.max_period)]
    };
    let keep = [("break_glass", if is_urgent { "on" } else { "" })];
    Listing::new(shell, offers, "Service")
        .filter("service or role", |it| [&it.service].into_iter().chain(it.roles.iter().map(|role| &role.name)))
        .at(&paging::Place { path: "/access/new".to_owned(), keep: &keep, anchor: "content" })
        .table(&["Service", "Roles", "Longest period"], row)
}

fn form(shell: &Shell, offer: &Offer, given: &Form) -> Html {
    let is_urgent = given.is_checked("break_glass") && !offer.glass_roles.is_empty();
    let chosen = match offer.roles.as_slice() {
        _ if given.is_refused() || !given.get("role").is_empty() => Vec::new(),
        _ if is_urgent => offer.glass_roles.clone(),
        [only] => vec![only.name.clone()],
        _ => Vec::new(),
    };
    let form = chosen.into_iter().fold(given.clone(), |form, role| form.with("role", role));
    let fields = Fields::new("request", &form);
    let roles = each(&offer.roles, |role| fields.tick("role", &role.name, &role.name, &access::about(role)));
    let roles = fieldset("Roles", parts![div("stacked", div("choices", roles)), fields.group_error("role")]);
    let of_some = if offer.fits_every_role < offer.max_period { ", or less where a role says so" } else { "" };
    let hint = format!("Such as `30m` or `1h30m`. At most {}{of_some}.", time::duration(offer.max_period));
    // In an emergency, no shortcut may lead to a refusal.
    let longest_offered = if is_urgent { offer.fits_every_role } else { offer.max_period };
    let usual_period = time::typed(offer.fits_every_role.min(60 * MINUTE));
    let period = fields.text("period", "Period").or(&usual_period).hint(&hint).with_periods(longest_offered);
    let reason = fields
        .area("reason", "Reason", 3)
        .required()
        .focused(is_urgent)
        .hint("What you will do, and the ticket or incident. Reviewers and auditors read this.");
    let start =
        div("short", fields.moment("start", "Start (UTC)").optional().hint("Leave it empty to start at approval."));
    let start = fold("fold unless-glass", !form.get("start").is_empty(), "Start later", start);
    let glass = (!offer.glass_roles.is_empty()).then(|| {
        let about = format!(
            "For an emergency: you get access at once, with no review. {}",
            access::who_is_alerted(&offer.alerted)
        );
        div("glass-choice", fields.checkbox("break_glass", "Break glass", &about))
    });
    let send = buttons(parts![
        button("Send request").class("button primary unless-glass").disabled_unless(&offer.request),
        glass
            .is_some()
            .then(|| button("Break glass now").class("button primary if-glass").disabled_unless(&offer.request)),
        link("/access", "Cancel"),
        offer.request.reason().map(why_not),
    ]);
    let body = if is_urgent {
        // Folded, so that the button is in sight on a phone. Anything but the usual choice stays open.
        let is_usual = !given.is_refused() && ["role", "period", "start"].iter().all(|it| given.get(it).is_empty());
        let usual = format!("{} for {usual_period}, or choose here", words::join(&offer.glass_roles, "and"));
        let summary = if is_usual { usual } else { "Roles and period".to_owned() };
        parts![reason, fold("fold", !is_usual, summary, div("form", parts![roles, period, start])), glass, send]
    } else {
        parts![roles, period, reason, start, glass, send]
    };
    post(shell, "/access/new", parts![hidden("service", &offer.service), body])
}
