//! `/access/new`, then `/access/new?service=ID`.
//!
//! - `POST /access/new {service, role (repeated), period, reason}`

use leptos::prelude::*;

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
    pub request: Permit,
}

const MINUTE: i64 = 60_000;

pub fn render(shell: &Shell, model: &Model) -> String {
    let Some(offer) = &model.chosen else {
        let page = Page::new(shell, "Request access").under("Access", "/access").errors(&model.form);
        return page.lead("Choose the service that you need to reach.").render(services(&model.services));
    };
    let reviewers = words::any_of(&offer.reviewers, "a reviewer");
    let facts = Facts::default()
        .with("Service", link(&url::service(&offer.service, ""), &offer.service))
        .with("Who can approve", parts![tags(&offer.reviewers, "None named"), detail("Never the person who asks.")])
        .with("Longest period", time::duration(offer.max_period));
    Page::new(shell, &format!("Request access to {}", offer.service))
        .under("Access", "/access")
        .under("Choose a service", "/access/new")
        .lead(format!("The request goes to {reviewers}. Access ends by itself."))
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

fn services(offers: &[Offer]) -> Html {
    if offers.is_empty() {
        let text = "No service offers you a role. A service's owners decide who may ask.";
        return empty("Nothing to request", text, button_link("/services", "See the services"), None);
    }
    let rows = offers.iter().map(|offer| {
        let roles: Vec<_> = offer.roles.iter().map(|role| role.name.clone()).collect();
        let name = parts![
            row_link(&url::ask_for_access(&offer.service), &offer.service),
            offer.request.reason().map(|why| detail(why_not(why)))
        ];
        parts![name, tags(&roles, "None"), time::duration(offer.max_period)]
    });
    table(&["Service", "Roles", "Longest period"], rows)
}

fn form(shell: &Shell, offer: &Offer, form: &Form) -> Html {
    let form = match offer.roles.as_slice() {
        [only] if !form.is_refused() => form.clone().with("role", &only.name),
        _ => form.clone(),
    };
    let fields = Fields::new("request", &form);
    let roles = each(&offer.roles, |role| fields.tick("role", &role.name, &role.name, &access::reach(role)));
    let shorter = [15, 60, 240].map(|minutes| minutes * MINUTE).into_iter().filter(|period| *period < offer.max_period);
    let presets = shorter.chain([offer.max_period]).map(time::typed).collect::<Vec<_>>().join(" ");
    let presets = view! {
        <div class="buttons" role="group" aria-label="Common lengths" data-presets=presets data-field="request-period"></div>
    };
    let hint = format!("Such as `30m` or `1h30m`. At most {}.", time::duration(offer.max_period));
    let period = fields
        .text("period", "Period")
        .mono()
        .required()
        .or(&time::typed(offer.max_period.min(60 * MINUTE)))
        .hint(&hint);
    let body = parts![
        hidden("service", &offer.service),
        fieldset("Roles", parts![div("stacked", div("choices", roles)), fields.group_error("role")]),
        div("with-presets", parts![period, presets.into_any()]),
        fields
            .area("reason", "Reason", 3)
            .required()
            .hint("What you will do, and the ticket or incident. Reviewers and auditors read this."),
        buttons(parts![button("Send request").primary().permit(&offer.request), link("/access", "Cancel")]),
    ];
    post(shell, "/access/new", body)
}
