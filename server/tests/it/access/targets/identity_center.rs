//! Account assignments, on moto.

use super::{moto::Moto, *};
use crate::harness::Answer;

const INSTANCE: &str = "arn:aws:sso:::instance/ssoins-0000000000000000";
const STORE: &str = "d-0000000000";
const ACCOUNT: &str = "111122223333";

pub struct IdentityCenter {
    moto: Moto,
    assignment: Value,
}

pub async fn start() -> IdentityCenter {
    let moto = Moto::start().await;
    let user = json!({ "IdentityStoreId": STORE, "UserName": "developer", "DisplayName": "developer", "Name": { "GivenName": "a", "FamilyName": "b" } });
    let user = moto.json("identitystore", "AWSIdentityStore.CreateUser", user).await;
    let mut set = Value::Null;
    for name in ["Other", "Operator"] {
        set = moto
            .json("sso", "SWBExternalService.CreatePermissionSet", json!({ "InstanceArn": INSTANCE, "Name": name }))
            .await;
    }
    let assignment = json!({
        "InstanceArn": INSTANCE, "TargetType": "AWS_ACCOUNT", "TargetId": ACCOUNT,
        "PermissionSetArn": set["PermissionSet"]["PermissionSetArn"], "PrincipalType": "USER", "PrincipalId": user["UserId"],
    });
    IdentityCenter { moto, assignment }
}

#[async_trait(?Send)]
impl World for IdentityCenter {
    fn keys(&self) -> String {
        format!(
            "kind = 'aws-identity-center'\ninstance_arn = '{INSTANCE}'\nidentity_store_id = '{STORE}'\n{}",
            self.moto.keys()
        )
    }

    fn role(&self) -> (String, Option<String>) {
        ("Operator".to_owned(), Some(ACCOUNT.to_owned()))
    }

    fn valve(&self) -> &Valve {
        &self.moto.valve
    }

    async fn gives_access(&self) -> bool {
        self.contents().await.as_array().unwrap().iter().any(|it| it["PrincipalId"] == self.assignment["PrincipalId"])
    }

    async fn ends(&self) -> Option<Vec<Time>> {
        None
    }

    async fn continuity(&self) -> Value {
        self.moto.calls_of("Delete").into()
    }

    async fn give_standing_access(&self) {
        self.moto.json("sso", "SWBExternalService.CreateAccountAssignment", self.assignment.clone()).await;
    }

    async fn wipe(&self) {
        self.moto.json("sso", "SWBExternalService.DeleteAccountAssignment", self.assignment.clone()).await;
    }

    async fn contents(&self) -> Value {
        let place = json!({ "InstanceArn": INSTANCE, "AccountId": ACCOUNT, "PermissionSetArn": self.assignment["PermissionSetArn"] });
        self.moto.json("sso", "SWBExternalService.ListAccountAssignments", place).await["AccountAssignments"].take()
    }
}

fn creation(action: &str, status: &str) -> Option<Answer> {
    let status = json!({ "RequestId": "1", "Status": status, "FailureReason": "the account is suspended" });
    ["CreateAccountAssignment", "DescribeAccountAssignmentCreationStatus"]
        .contains(&action)
        .then(|| Answer::Json(200, json!({ "AccountAssignmentCreationStatus": status })))
}

/// moto finishes every change at once, and AWS does not.
#[tokio::test]
async fn an_assignment_that_lands_after_its_release_is_not_taken_for_standing_access() {
    let world = start().await;
    let scene = alone(&world).await;
    world.moto.front.lock().state.intercept = |action| creation(action, "IN_PROGRESS");
    let id = approved(&scene).await;
    scene.app.pass(Period::seconds(5)).await;
    act(&scene.developer, &id, "release").await.ok();
    let next = approved(&scene).await;
    scene.app.pass(Period::seconds(5)).await;
    assert_eq!((&show(&scene.developer, &id).await["ending"], world.moto.calls_of("Create")), (&json!("released"), 1));

    world.give_standing_access().await;
    world.moto.front.lock().state.intercept =
        |action| creation(action, "SUCCEEDED").filter(|_| action.starts_with("Describe"));
    until_status(&scene.developer, &id, "released").await;
    until_status(&scene.developer, &next, "active").await;
    assert!(world.gives_access().await);
    act(&scene.developer, &next, "release").await.ok();
    until_status(&scene.developer, &next, "released").await;
    assert!(!world.gives_access().await);
}

#[tokio::test]
async fn a_failed_change_and_a_conflict_are_shown_and_tried_again() {
    let world = start().await;
    let scene = alone(&world).await;
    world.moto.front.lock().state.intercept = |action| creation(action, "FAILED");
    let (id, cause) = failing_grant(&scene).await;
    assert!(cause.ends_with("the account is suspended"), "{cause}");
    world.moto.front.lock().state.intercept =
        |action| action.starts_with("Create").then(|| Answer::Json(400, json!({ "__type": "ConflictException" })));
    until(&scene.developer, &id, "the conflict", |request| request.to_string().contains("ConflictException")).await;
    world.moto.front.lock().state.intercept = |_| None;
    let active = until_status(&scene.developer, &id, "active").await;
    assert!(text(&active["usage"][0]["caveat"]).contains("already issued"));
}

/// AWS takes the call first, and says only later that it failed.
#[tokio::test]
async fn a_change_that_fails_late_is_tried_less_and_less_often() {
    let world = start().await;
    let scene = alone(&world).await;
    world.moto.front.lock().state.intercept =
        |action| creation(action, if action.starts_with("Create") { "IN_PROGRESS" } else { "FAILED" });
    let id = approved(&scene).await;
    for _ in 0..40 {
        scene.app.pass(Period::seconds(1)).await;
    }
    assert!(world.moto.calls_of("Create") <= 7, "{}", world.moto.calls_of("Create"));
    assert!(show(&scene.developer, &id).await.to_string().contains("the account is suspended"));
    let failures = trail(&scene.developer, &id).await.into_iter().filter(|action| action == "access.target_failing");
    assert_eq!(failures.count(), 1);
}
