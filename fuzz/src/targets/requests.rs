//! The parts of an HTTP request, and what an identity provider says.

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, Request},
};
use futures_util::FutureExt;
use lockhouse_api::{access::NewAccessRequest, audit::AuditQuery, runs::NewRun, workspaces::NewWorkspace};
use lockhouse_domain::Time;
use lockhouse_web::fuzzing::{self as web, CloudQuery, Query, from_json, ids, origin};
use serde_json::from_value;
use url::Url;

use crate::{
    borrowed::claims::Claims,
    input::{each_line, json},
    server,
};

const SITE: &str = "https://lockhouse.example.com";

pub fn body(input: &[u8]) -> Option<()> {
    let errors = [
        from_json::<NewWorkspace>(input).err(),
        from_json::<NewRun>(input).err(),
        from_json::<NewAccessRequest>(input).err(),
    ];
    assert!(errors.iter().flatten().all(|error| error.field.is_some()));
    errors.iter().any(Option::is_none).then_some(())
}

/// Each line as a place to go next, a header, an id in a path, and a query.
pub fn url(input: &[u8]) -> Option<()> {
    each_line(input, |line| {
        let names = ["referer", "origin", "host"].into_iter();
        let headers: HeaderMap = names.filter_map(|name| Some((name.parse().ok()?, line.parse().ok()?))).collect();
        for path in [origin::local_path(line), &origin::referring_path(&headers)] {
            assert_eq!(Url::parse(SITE).unwrap().join(path).unwrap().origin().ascii_serialization(), SITE);
        }
        origin::is_same_origin(&headers, SITE);
        assert!(!origin::is_from_this_machine(None, &headers));

        if let Ok((kind, key)) = ids::variable_of(line) {
            assert_eq!(ids::variable(kind, &key), line);
        }
        if let Ok(((workspace, number), name)) = ids::output_of(line) {
            assert_eq!(ids::output_of(&ids::output(&workspace, number, &name)).unwrap(), ((workspace, number), name));
        }
        let is_id =
            ids::run_of("plan", line).is_ok() | ids::state_version_of(line).is_ok() | ids::project_of(line).is_ok();

        let Ok((mut parts, ())) = Request::get(line).body(()).map(Request::into_parts) else { return is_id };
        Query::<AuditQuery>::from_request_parts(&mut parts, &()).now_or_never().unwrap().is_ok()
    })
}

/// Each line as an `Authorization` header, and as the address of a list in HCP Terraform's API.
pub fn cloud(input: &[u8]) -> Option<()> {
    each_line(input, |line| {
        let parts = |request: axum::http::request::Builder| request.body(()).ok().map(|it| it.into_parts().0);
        let given = parts(Request::get("/").header("authorization", line)).map(|parts| web::credentials(&parts));
        let has_credential = given.iter().flatten().any(Option::is_some);
        let scheme = line.split(' ').next().unwrap_or_default().to_lowercase();
        assert!(!has_credential || scheme == "bearer" || scheme == "basic");

        let Some(mut parts) = parts(Request::get(line)) else { return has_credential };
        let Ok(query) = CloudQuery::from_request_parts(&mut parts, &()).now_or_never().unwrap();
        let Ok((page, shown)) = query.page(vec![(); 250]) else { return false };
        assert!(shown.len() <= 100 && page.reply(Vec::new()).is_ok());
        web::tag_filter(&query).is_ok_and(|is_wanted| is_wanted(&["web".to_owned(), "team=payments".to_owned()]))
    })
}

/// A `Content-Type` on the first line, and then the body.
pub fn form(input: &[u8]) -> Option<()> {
    let (kind, body) = input.split_at(input.iter().position(|byte| *byte == b'\n')?);
    let headers = [(axum::http::header::CONTENT_TYPE, kind.try_into().ok()?)].into_iter().collect();
    let fields = server::block_on(web::form(&headers, body[1..].to_vec())).ok()?;
    assert!(fields.filled("at").is_some() || fields.time("at").is_ok_and(|time| time.is_none()));
    fields.time("at").ok()?.map(drop)
}

/// An object with the claims of the `token`, and those of `userinfo`.
pub fn claims(input: &[u8]) -> Option<()> {
    let (said, config) = (json(input)?, server::config().oidc.as_ref().unwrap());
    let [token, userinfo] = ["token", "userinfo"].map(|source| &said[source]);
    let mut claims: Claims = from_value(token.clone()).ok()?;
    if claims.are_incomplete(config) {
        claims.complete_from(from_value(userinfo.clone()).ok()?);
    }
    let person = claims.person(config, Time::from_millis(0)).ok()?;
    let vouches = |source: &serde_json::Value| {
        source["email"] == person.name.as_str()
            && (source["email_verified"] == true || source["email_verified"] == "true")
    };
    assert!(vouches(token) || vouches(userinfo), "one source must give the address and verify it");
    assert_eq!(person.admin, person.groups.iter().any(|group| group == "platform"));
    Some(())
}
