//! The pages of requests, operations, reports, targets and channels.

use super::*;

pub fn requests(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Access));
    let offer = request_new::Offer {
        service: s.text("payments"),
        roles: s.roles(),
        reviewers: s.texts(&["group:payments-leads"]),
        max_period: 480 * MINUTE,
        fits_every_role: 60 * MINUTE,
        glass_roles: s.texts(&["k8s-edit"]),
        alerted: s.texts(&["security"]),
        request: Allowed,
    };
    let choose = request_new::Model { services: vec![offer.clone()], ..Default::default() };
    gallery.push(("request_new-choose".into(), request_new::render(&shell, &choose)));
    show!(gallery, &shell, request_new { chosen: Some(offer), form: s.form(&[("role", "k8s-edit"), ("reason", "")]) });
    show!(
        gallery,
        &shell,
        requests { requests: RequestStatus::ALL.map(|status| s.request(status)).to_vec(), to_review: 1 }
    );
    let alarmed = Shell { glass_broken: vec![s.request(RequestStatus::Active); 2], ..shell.clone() };
    show!(
        gallery,
        &alarmed,
        request_extend {
            request: s.request(RequestStatus::Active),
            max_period: 480 * MINUTE,
            room: 90 * MINUTE,
            extend: Allowed,
            form: s.form(&[("comment", "")])
        }
    );
    gallery.push(("request-empty".into(), request::render(&shell, &Default::default())));
    gallery.extend(
        RequestStatus::ALL
            .map(|status| (format!("request-{}", status.as_str()), request::render(&shell, &s.request_page(status)))),
    );
    gallery
}

pub fn operations(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Access));
    let workflow = Workflow {
        name: s.text("scale"),
        title: s.text("Scale a Deployment"),
        verb: s.text("Scale"),
        about: s.text("Sets replicas."),
        needs_review: true,
    };
    let facts = |replicas| vec![(s.text("Replicas"), s.text(replicas))];
    let object = operation_new::Object { name: s.text("worker"), uid: s.text("1"), facts: facts("2") };
    show!(
        gallery,
        &shell,
        operations {
            services: s.texts(&["payments", "search"]),
            places: vec![s.place(); 2],
            workflows: vec![workflow.clone()],
            operations: vec![s.operation(OperationStatus::Done)]
        }
    );
    let look_up = operation_new::Model { objects: vec![object.clone(); 21], ..Default::default() };
    gallery.push(("operation_new-look-up".into(), operation_new::render(&shell, &look_up)));
    show!(
        gallery,
        &shell,
        operation_new {
            place: s.place(),
            workflow: workflow,
            chosen: Some(object),
            inputs: vec![("replicas", s.text("Replicas"))],
            form: s.form(&[("replicas", "2"), ("reason", "")])
        }
    );
    show!(
        gallery,
        &shell,
        operation {
            operation: s.operation(OperationStatus::Pending),
            review: Some(s.act("reviewer", 1, "Go on.")),
            before: facts("2"),
            after: facts("3"),
            error: s.text("it was refused"),
            decide: Allowed,
            cancel: Allowed
        }
    );
    gallery
}

pub fn oversight(s: Samples) -> Gallery {
    let (mut gallery, shell) = (Gallery::new(), s.shell(Section::Audit));
    let day = |number: usize| insights::Day {
        date: s.text(&format!("2026-01-{number:02}")),
        runs: 40 + number * 37 % 50,
        failed: number % 4,
        mean_wait: Some(0.4 + (number % 5) as f64),
        longest_wait: Some(6.0 + (number * 7 % 23) as f64),
        requests: number % 6 + 1,
        granted: number % 6,
        break_glass: usize::from(number.is_multiple_of(9)),
    };
    show!(
        gallery,
        &shell,
        insights {
            services: s.texts(&["payments"]),
            days: (1..=30).map(day).collect(),
            failures: vec![(s.text("credentials"), 31), (s.text("syntax"), 14)],
            open_drift: vec![(s.text("Under a day"), 3), (s.text("1 to 7 days"), 0), (s.text("7 to 30 days"), 1)]
        }
    );
    show!(gallery, &shell, break_glass { requests: vec![s.request(RequestStatus::Released)] });
    show!(
        gallery,
        &shell,
        reports {
            filter: s.form(&[("person", "developer")]),
            columns: vec![s.text("person"), "request".into()],
            rows: vec![s.texts(&["developer", "req-1"])],
            left_out: 3
        }
    );
    let (name, error) = (s.text("prod"), Some(s.text("cannot reach it")));
    let test = Some(ConnectionTest {
        name: name.clone(),
        checks: vec![(s.text("connect"), error.clone()), (s.text("list"), None)],
    });
    let target = targets::Target {
        name: name.clone(),
        allowed_roles: s.texts(&["view"]),
        error: error.clone(),
        failing: 1,
        ..Default::default()
    };
    show!(gallery, &shell, targets { targets: vec![target], test: test.clone() });
    let channel = channels::Channel {
        name,
        events: s.texts(&["run"]),
        services: s.texts(&["payments"]),
        error,
        given_up: 1,
        ..Default::default()
    };
    show!(gallery, &shell, channels { channels: vec![channel], unheard: s.texts(&["search"]), test: test });
    gallery
}
