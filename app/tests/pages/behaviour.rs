//! What particular pages promise.

use lockhouse_app::pages::*;
use lockhouse_app::*;

use crate::samples::PLAIN;

fn shell() -> Shell {
    PLAIN.shell(Section::None)
}

#[track_caller]
fn assert_in_order(html: &str, texts: &[&str]) {
    texts
        .iter()
        .fold(html, |rest, text| rest.split_once(text).unwrap_or_else(|| panic!("{text} is missing or early")).1);
}

#[test]
fn destroys_come_first_and_the_button_names_them() {
    let html = run_detail::render(&shell(), &PLAIN.run_page(RunStatus::NeedsConfirmation));
    assert_in_order(
        &html,
        &[
            "This plan destroys 2 resources in production",
            "Planned changes",
            "postgresql_schema.legacy",
            "forced by encoding",
            "postgresql_role.app",
            "1 unchanged attribute",
            "postgresql_role.reader",
            "K7M-4QX",
            "Apply and destroy 2",
        ],
    );
}

#[test]
fn a_blocked_confirmation_gives_its_reason_and_no_code() {
    let mut model = run_detail::Model { confirm: PLAIN.blocked(), ..PLAIN.run_page(RunStatus::NeedsConfirmation) };
    model.policies.may_override = None;
    let html = run_detail::render(&shell(), &model);
    assert_in_order(
        &html,
        &["Waiting for an owner of payments", " disabled", "Apply and destroy 2", "Only an owner of payments"],
    );
    assert!(!html.contains("K7M-4QX"));
}

#[test]
fn only_an_open_run_is_live() {
    for status in RunStatus::ALL {
        let is_open = ["queued", "planning", "needs_confirmation", "applying"].contains(&status.as_str());
        let html = run_detail::render(&shell(), &PLAIN.run_page(status));
        assert_eq!(html.contains("/events?offset="), is_open, "{status:?}");
        assert_eq!(html.contains("/confirm\""), status == RunStatus::NeedsConfirmation, "{status:?}");
    }
}

#[test]
fn a_huge_plan_is_paged_and_never_hides_its_destroys() {
    let mut model = PLAIN.run_page(RunStatus::NeedsConfirmation);
    let create = |index| {
        PLAIN.change(&format!("item.n{index}"), ChangeAction::Create, vec![PLAIN.attribute("name", None, Some("x"))])
    };
    model.plan.as_mut().unwrap().changes = (0..4_996).map(create).chain(PLAIN.changes()).collect();
    model.log.text = "line\n".repeat(100_000);

    let first = run_detail::render(&shell(), &model);
    assert!(first.len() < 500_000, "{} bytes", first.len());
    assert_in_order(
        &first,
        &["postgresql_schema.legacy", "item.n0<", "1 to 100 of 5,000", "98,000 earlier lines", "id=\"L100000\""],
    );

    let asking = |query: &str| Shell { path: format!("/runs/run-1?{query}"), ..shell() };
    assert_in_order(
        &run_detail::render(&asking(&format!("page={}", usize::MAX)), &model),
        &["This plan destroys 2", "item.n4995", "4,901 to 5,000 of 5,000"],
    );

    let sorted = run_detail::render(&asking("sort=address&q=item.n1&page=2"), &model);
    assert_in_order(
        &sorted,
        &["item.n1089<", "item.n109<", "101 to 200 of 1,111", "q=item.n1&amp;sort=address&amp;page=3"],
    );

    let filtered = run_detail::render(&asking("q=+ITEM.n4321&page=0"), &model);
    assert_in_order(&filtered, &["This plan destroys 2", "item.n4321<", "Apply and destroy 2"]);
    assert!(!filtered.contains("item.n0<"));
}

#[test]
fn the_controls_of_one_list_keep_what_another_was_asked_for() {
    let rule = |number| failures::Rule { name: format!("rule-{number:03}"), ..Default::default() };
    let group = |number| failures::Group { shape: format!("error {number:03}"), ..Default::default() };
    let model = failures::Model {
        rules: (0..150).map(rule).collect(),
        unclassified: (0..150).map(group).collect(),
        ..Default::default()
    };
    let asking = Shell { path: "/failures?page=2&rules-q=rule-14&name=other&%23-q=1".to_owned(), ..shell() };
    let html = failures::render(&asking, &model);
    assert_in_order(
        &html,
        &[
            "name=\"rules-q\" value=\"rule-14\"",
            "error 100",
            "/failures?rules-q=rule-14&amp;%23-q=1&amp;page=1#unclassified",
            "name=\"page\" value=\"2\"",
            "/failures?page=2&amp;%23-q=1#rules",
            "rule-140",
        ],
    );
    assert!(!html.contains("error 099") && !html.contains("rule-139"));
}

#[test]
fn too_many_services_to_choose_from_are_typed() {
    let with = |count: usize| {
        let services = (0..count).map(|number| format!("service-{number}")).collect();
        pools::render(&shell(), &pools::Model { services, ..Default::default() })
    };
    assert!(with(300).contains("service-299"));
    let typed = with(301);
    assert!(typed.contains("name=\"service\"") && !typed.contains("service-0"));
}

#[test]
fn an_interrupted_apply_leads_with_what_the_state_lacks() {
    let html = run_detail::render(&shell(), &PLAIN.run_page(RunStatus::Interrupted));
    assert_in_order(
        &html,
        &["what happened to 1 resource", "/state/versions/8", "Not recorded", "Recorded", "/resolve"],
    );
}

#[test]
fn a_foreign_backend_gets_both_offers() {
    let mut model = PLAIN.run_page(RunStatus::Failed);
    assert_in_order(&run_detail::render(&shell(), &model), &["Next step", "/take-over", "/start-empty"]);
    model.failure.as_mut().unwrap().class = "git".into();
    assert!(!run_detail::render(&shell(), &model).contains("/take-over"));
}

#[test]
fn a_refused_form_keeps_what_was_typed_but_no_secret() {
    let typed = [("name", "kept-name"), ("known_hosts", "\nkept & whole"), ("token", "SECRET"), ("ssh_key", "SECRET")];
    let form = PLAIN.refused(&typed, "name", "that name is taken");
    assert!(!format!("{form:?}").contains("SECRET"));
    let html = workspace_new::render(
        &shell(),
        &workspace_new::Model { form, services: vec!["payments".into()], ..Default::default() },
    );
    assert_in_order(
        &html,
        &["role=\"alert\"", "kept-name", "aria-invalid=\"true\"", "That name is taken", ">\n\nkept &amp; whole<"],
    );
    assert!(!html.contains("SECRET"));

    let form = PLAIN.form(&[("value", "SECRET")]);
    let variables = |form| variables::render(&shell(), &variables::Model { form, ..Default::default() });
    assert!(variables(form.clone()).contains("SECRET"));
    assert!(!variables(form.with_checked("sensitive", true)).contains("SECRET"));

    let push_form = PLAIN.refused(&[("state", "SECRET")], "state", "the lineage differs");
    assert!(!state::render(&shell(), &state::Model { push_form, ..PLAIN.state_page() }).contains("SECRET"));
}

#[test]
fn state_attributes_need_the_permission() {
    assert!(state::render(&shell(), &PLAIN.state_page()).contains("attribute-value"));
    let html = state::render(&shell(), &state::Model { read: PLAIN.blocked(), ..PLAIN.state_page() });
    assert!(!html.contains("attribute-value") && !html.contains("/state/download"));
    assert_in_order(&html, &["/access/new?service=payments", "postgresql_database.ledger"]);
}

#[test]
fn access_is_not_called_gone_until_the_target_confirms() {
    let mut model = PLAIN.request_page(RequestStatus::Expired);
    assert!(request::render(&shell(), &model).contains("the access is gone"));
    model.request.ending = true;
    let html = request::render(&shell(), &model);
    assert!(html.contains("data-status=\"ending ") && !html.contains("the access is gone"));
}

#[test]
fn the_holder_releases_and_others_revoke() {
    let model = PLAIN.request_page(RequestStatus::Active);
    let own = request::render(&Shell { user: Some("developer".into()), ..shell() }, &model);
    assert_in_order(&own, &["You hold this access", "41 min left", "kubectl", "/release"]);
    let other = request::render(&shell(), &model);
    assert!(other.contains("/revoke") && !other.contains("/release") && !own.contains("/revoke"));
}

#[test]
fn audit_links_keep_the_filter() {
    let paging = Paging { older: Some("40".into()), has_newer: false };
    let html = audit::render(
        &shell(),
        &audit::Model { filter: PLAIN.form(&[("actor", "a&b")]), paging, ..Default::default() },
    );
    assert_in_order(&html, &["/audit/export?format=csv&amp;actor=a%26b", "/audit?actor=a%26b&amp;before=40"]);
}

#[test]
fn starting_again_keeps_the_limits_of_the_run() {
    let mut model = PLAIN.run_page(RunStatus::Planned);
    (model.run.mode, model.run.plan_only, model.targets) = (RunMode::Destroy, true, vec!["a.b".into()]);
    assert!(run_detail::render(&shell(), &model).contains("/runs/new?mode=destroy&amp;plan_only=on&amp;targets=a.b"));
}
