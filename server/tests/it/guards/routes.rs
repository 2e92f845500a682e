//! Walks the route table, which is all that the server answers.

use lockhouse_web::{Door, Route};

use super::world::{FORM, PRIVATE, World};

const WITHOUT_CREDENTIALS: &[&str] = &[
    "GET /.well-known/jwks.json",
    "GET /.well-known/openid-configuration",
    "GET /.well-known/terraform.json",
    "GET /api/v1/openapi.json",
    "GET /assets/{*path}",
    "GET /healthz",
    "GET /metrics",
    "GET /sign-in",
];

/// These concern only the caller, or show what everyone may see, or list only what the caller may see.
const FOR_ANY_ACCOUNT: &[&str] = &[
    "GET /",
    "GET /access",
    "GET /access/new",
    "GET /account",
    "GET /api/v1/access/requests",
    "GET /api/v1/audit",
    "GET /api/v1/audit/export",
    "GET /api/v1/environments",
    "GET /api/v1/me",
    "GET /api/v1/pools",
    "GET /api/v1/queue",
    "GET /queue",
    "GET /api/v1/services",
    "GET /api/v1/services/{service}",
    "GET /api/v1/tokens",
    "GET /api/v1/workspaces",
    "GET /api/v2/account/details",
    "GET /api/v2/organizations",
    "GET /api/v2/ping",
    "GET /app/settings/tokens",
    "GET /app/{service}/workspaces/{workspace}",
    "GET /app/{service}/{workspace}/runs/{run}",
    "GET /oauth/authorize",
    "POST /oauth/authorize",
    "GET /api/v1/operations",
    "GET /api/v1/reports/{report}",
    "GET /api/v1/reports/{report}/export",
    "GET /api/v1/workflows",
    "GET /api/v1/drift",
    "GET /api/v1/proposals",
    "GET /drift",
    "GET /api/v1/campaigns",
    "GET /api/v1/contracts",
    "GET /api/v1/fabrics",
    "GET /api/v1/fleet",
    "GET /campaigns/new",
    "GET /contracts",
    "GET /fabrics",
    "GET /fabrics/new",
    "GET /upgrades",
    "GET /api/v1/meshes",
    "GET /api/v1/meshes/{mesh}/findings",
    "GET /api/v1/meshes/{mesh}/hosts",
    "GET /api/v1/meshes/{mesh}/refusals",
    "GET /mesh",
    "GET /mesh/{mesh}",
    "GET /mesh/{mesh}/hosts",
    "GET /api/v1/modules",
    "GET /api/v1/modules/{service}/{module}/{system}",
    "GET /api/v1/providers",
    "GET /modules",
    "GET /modules/new",
    "GET /modules/{service}/{module}/{system}",
    "GET /providers",
    "GET /registry/modules/v1/{service}/{module}/{system}/versions",
    "GET /registry/modules/v1/{service}/{module}/{system}/{version}/download",
    "GET /registry/providers/{host}/{namespace}/{type}/{document}",
    "GET /api/v1/failures/rules",
    "GET /api/v1/failures/unclassified",
    "GET /api/v1/policy-sets",
    "GET /api/v1/pull-requests",
    "GET /api/v1/repositories",
    "GET /api/v1/sandboxes",
    "GET /api/v1/variable-sets",
    "GET /failures",
    "GET /onboard",
    "GET /policies",
    "GET /policies/try",
    "GET /pull-requests",
    "GET /sandboxes",
    "GET /variable-sets",
    "GET /api/v1/insights",
    "GET /insights",
    "GET /audit",
    "GET /audit/break-glass",
    "GET /audit/reports",
    "GET /audit/reports/export",
    "GET /operations",
    "GET /audit/export",
    "GET /search",
    "GET /api/v1/search",
    "GET /services",
    "GET /services/new",
    "GET /services/{id}",
    "GET /services/{id}/edit",
    "GET /workspaces",
    "GET /workspaces/new",
    "DELETE /api/v1/me/sessions",
    "POST /account/sign-out-everywhere",
    "POST /account/tokens",
    "POST /api/v1/tokens",
    "POST /api/v1/failures/trial",
    "POST /failures/try",
    "POST /sign-out",
    "POST /theme",
];

fn label(route: &Route) -> String {
    format!("{} {}", route.method, route.path)
}

#[test]
fn the_exceptions_name_real_routes() {
    let known: Vec<_> = lockhouse_web::routes().iter().map(label).collect();
    for exception in WITHOUT_CREDENTIALS.iter().chain(FOR_ANY_ACCOUNT) {
        assert!(known.iter().any(|route| route == exception), "{exception}");
    }
}

#[tokio::test]
async fn an_anonymous_caller_gets_nowhere() {
    let world = World::start().await;
    let before = world.changes("").await;
    for route in lockhouse_web::routes() {
        let reply = world.call(&route, &world.app.anonymous(), &world.app.browser()).await;
        let is_right = match route.door {
            _ if WITHOUT_CREDENTIALS.contains(&label(&route).as_str()) => reply.status == 200,
            Door::Page if route.method == "GET" => reply.location().starts_with("/sign-in"),
            _ if route.path.contains("{ticket}") => reply.status == 403,
            _ if route.path == "/oauth/token" => reply.status == 400,
            // No provider is configured and this is no demo, so some of these are not there at all.
            Door::PublicPage => [401, 404].contains(&reply.status),
            _ => reply.status == 401,
        };
        assert!(is_right && !reply.text.contains(PRIVATE), "{}: {reply:?}", label(&route));
    }
    assert_eq!(world.changes("").await, before);
}

#[tokio::test]
async fn a_member_of_another_service_is_refused_and_sees_nothing() {
    let world = World::start().await;
    let outsider = world.app.user("outsider", &["search"]).await;
    let (before, mut wrong) = (world.changes("outsider").await, Vec::new());
    let mut browser = outsider.browser().await;
    for route in lockhouse_web::routes() {
        let reply = world.call(&route, &outsider, &browser).await;
        if ["sign-out", "/me/sessions", "/auth/"].iter().any(|part| route.path.contains(part)) {
            browser = outsider.browser().await;
        }
        let is_right = match route.door {
            _ if [WITHOUT_CREDENTIALS, FOR_ANY_ACCOUNT].concat().contains(&label(&route).as_str()) => {
                reply.status < 400
            }
            _ if route.path.contains("{ticket}") => reply.status == 403,
            _ if route.path == "/oauth/token" => reply.status == 400,
            Door::PublicPage | Door::Backend | Door::Hook => [401, 404].contains(&reply.status),
            // Whether one of these exists is not for an outsider to know.
            _ if route.path.contains("{contract}") || route.path.contains("{campaign}") => {
                [403, 404].contains(&reply.status)
            }
            _ => reply.status == 403,
        };
        // A page links back to its own address, which the caller knew already.
        if !is_right || reply.text.replace(world.path(&route).split('?').next().unwrap(), "").contains(PRIVATE) {
            wrong.push(format!("{}: {} {:.200}", label(&route), reply.status, reply.text));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(world.changes("outsider").await, before);
}

#[tokio::test]
async fn a_reader_of_the_service_changes_nothing() {
    let world = World::start().await;
    let reader = world.app.user("reader", &[]).await;
    let (before, browser) = (world.changes("reader").await, reader.browser().await);
    for route in lockhouse_web::routes().into_iter().filter(|route| matches!(route.door, Door::Page | Door::Api)) {
        let reads_state = ["/download", "/state/file", "/json-output", "-redacted", "/tfstate/{workspace}"];
        let reads_state = reads_state.iter().any(|end| route.path.ends_with(end));
        if (route.method != "GET" || reads_state) && !FOR_ANY_ACCOUNT.contains(&label(&route).as_str()) {
            assert_eq!(world.call(&route, &reader, &browser).await.status, 403, "{}", label(&route));
        }
    }
    assert_eq!(world.changes("reader").await, before);
}

#[tokio::test]
async fn no_form_works_without_its_csrf_token_and_no_cookie_opens_the_api() {
    let world = World::start().await;
    let browser = world.app.admin().browser().await;
    let before = world.changes("").await;
    for route in lockhouse_web::routes() {
        let expected = match route.door {
            Door::Page | Door::PublicPage if route.method == "POST" => 403,
            Door::Api if !WITHOUT_CREDENTIALS.contains(&label(&route).as_str()) => 401,
            _ => continue,
        };
        let reply = browser.send(browser.request(&route.method, &world.path(&route)).form(FORM)).await;
        assert_eq!(reply.status, expected, "{}", label(&route));
        assert!(reply.header("content-security-policy").starts_with("default-src 'none'"), "{}", label(&route));
    }
    assert_eq!(world.changes("").await, before);
}
