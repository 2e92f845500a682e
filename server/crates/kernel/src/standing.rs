//! Who held which standing permissions at a past moment, replayed from the audit trail.

use std::collections::BTreeMap;

use lockhouse_domain::{Result, ServiceId, Time, UserName};
use serde::Deserialize;

use crate::{
    Ctx, Json, Permission,
    audit::AuditEvent,
    catalogue::ServiceSpec,
    identity::{User, all_users},
    is_standing, sql,
};

/// Those that can change production or show its secrets.
const POWERS: [Permission; 6] = [
    Permission::Plan,
    Permission::Apply,
    Permission::ReadState,
    Permission::WriteState,
    Permission::Manage,
    Permission::Operate,
];

pub struct Standing {
    pub service: ServiceId,
    pub person: UserName,
    pub is_admin: bool,
    pub permissions: Vec<Permission>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    spec: Option<ServiceSpec>,
    groups: Option<Vec<String>>,
    admin: Option<bool>,
    disabled: bool,
    former_name: Option<String>,
}

/// For the services whose audit trail the caller may read.
pub async fn at(ctx: &Ctx, moment: Time) -> Result<Vec<Standing>> {
    let actions =
        ["service.created", "service.updated", "user.added", "user.changed", "user.linked", "user.admin_restored"];
    let query = sql("SELECT * FROM audit_events WHERE outcome = 'done'").push_in(" AND action", actions);
    let events: Vec<AuditEvent> = query.push_bind(" AND at <= ", moment).push(" ORDER BY seq").all(ctx.db()).await?;
    let (mut services, mut people) = (BTreeMap::new(), BTreeMap::<String, User>::new());
    for event in events {
        let change: Change = serde_json::from_str(&event.details).unwrap_or_default();
        if event.action.starts_with("service.") {
            services.extend(change.spec.map(|spec| (spec.id.clone(), spec)));
            continue;
        }
        let earlier = people.remove(change.former_name.as_ref().unwrap_or(&event.subject));
        let former_name = match &earlier {
            Some(user) if event.action == "user.linked" => Some(user.name.folded()),
            user => user.as_ref().and_then(|user| user.former_name.clone()),
        };
        let groups = change.groups.or(earlier.map(|user| user.groups.0)).unwrap_or_default();
        let admin = change.admin.unwrap_or(event.action == "user.admin_restored");
        let user = User::local(event.subject.parse()?, Vec::new(), admin, event.at);
        people.insert(event.subject, User { groups: Json(groups), disabled: change.disabled, former_name, ..user });
    }
    // The trail has no addresses, by which a service file can also name a person.
    for now in all_users(ctx.db()).await? {
        people.entry(now.name.to_string()).and_modify(|then| then.email = now.email);
    }
    let mut found = Vec::new();
    for spec in services.values().filter(|spec| ctx.can(Permission::ReadAudit, &spec.id)) {
        for user in people.values().filter(|user| !user.disabled) {
            let is_named = user.admin || user.is_any_of(&spec.owners) || user.is_any_of(spec.requesters());
            let permissions: Vec<_> = POWERS
                .into_iter()
                .filter(|power| is_named && (user.admin || is_standing(user, *power, spec)))
                .collect();
            if !permissions.is_empty() {
                found.push(Standing {
                    service: spec.id.clone(),
                    person: user.name.clone(),
                    is_admin: user.admin,
                    permissions,
                });
            }
        }
    }
    Ok(found)
}
