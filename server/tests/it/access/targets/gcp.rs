//! A fake of Google's token endpoint and of the IAM methods of Resource Manager v3, built from their definition.

use std::{fs, process::Command, sync::LazyLock};

use futures_util::future::join_all;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use super::*;
use crate::harness::{Answer, Call, Fake, Trouble};

const ROLE_ON_GOOGLE: &str = "roles/cloudsql.admin";
const MEMBER: &str = "user:developer@example.com";
const ACCOUNT: &str = "lockhouse@example.com";

/// A private key and its public half.
static KEYS: LazyLock<[String; 2]> = LazyLock::new(|| {
    let file = tempfile::NamedTempFile::new().unwrap();
    let openssl = |args: &[&str]| {
        String::from_utf8(Command::new("openssl").args(args).arg(file.path()).output().unwrap().stdout).unwrap()
    };
    openssl(&["genpkey", "-algorithm", "RSA", "-out"]);
    [fs::read_to_string(&file).unwrap(), openssl(&["pkey", "-pubout", "-in"])]
});

#[derive(Default)]
struct Project {
    token_url: String,
    valid_token: u32,
    bindings: Vec<Value>,
    etag: u32,
    /// For this many writes, somebody else's gets in first.
    rivals: u32,
    times_without_member: usize,
}

pub struct Google {
    fake: Fake<Project>,
    valve: Valve,
}

pub async fn start() -> Google {
    let others =
        json!({ "role": "roles/owner", "members": ["user:Owner@Example.com", "deleted:user:gone@example.com?uid=1"] });
    let conditional = json!({ "role": ROLE_ON_GOOGLE, "members": ["group:dba@example.com"], "condition": { "title": "theirs", "expression": "true" } });
    let fake = Fake::start(Project { bindings: vec![others, conditional], ..Project::default() }, answer).await;
    fake.lock().state.token_url = format!("{}/token", fake.url);
    Google { valve: Valve::to(&fake.url).await, fake }
}

fn refusal(code: u16, status: &str, message: &str) -> Answer {
    Answer::Json(code, json!({ "error": { "code": code, "status": status, "message": message } }))
}

fn answer(project: &mut Project, call: &Call) -> Answer {
    let (body, token) = (call.json(), format!("token-{}", project.valid_token));
    let give_token = Answer::Json(200, json!({ "access_token": token, "expires_in": 3_599, "token_type": "Bearer" }));
    match call.uri.path() {
        "/token" if project.accepts(call) => give_token,
        "/token" => {
            Answer::Json(400, json!({ "error": "invalid_grant", "error_description": "Invalid JWT Signature." }))
        }
        "/computeMetadata/v1/instance/service-accounts/default/token" if call.header("metadata-flavor") == "Google" => {
            give_token
        }
        _ if call.header("authorization") != format!("Bearer {token}") => {
            refusal(401, "UNAUTHENTICATED", "Invalid credentials.")
        }
        "/v3/projects/payments-prod:getIamPolicy" => project.policy(body["options"]["requestedPolicyVersion"] == 3),
        "/v3/projects/payments-prod:setIamPolicy" => project.set(&body["policy"]),
        "/v3/projects/payments-prod:testIamPermissions" => Answer::Json(200, body),
        _ => refusal(403, "PERMISSION_DENIED", "The caller does not have permission"),
    }
}

fn gives(binding: &Value) -> bool {
    binding["role"] == ROLE_ON_GOOGLE
        && binding["members"].as_array().unwrap().iter().any(|member| text(member).eq_ignore_ascii_case(MEMBER))
}

impl Project {
    fn accepts(&self, call: &Call) -> bool {
        let mut rules = Validation::new(Algorithm::RS256);
        rules.set_audience(&[&self.token_url]);
        rules.set_issuer(&[ACCOUNT]);
        let claims = jsonwebtoken::decode::<Value>(
            &call.fields("assertion").concat(),
            &DecodingKey::from_rsa_pem(KEYS[1].as_bytes()).unwrap(),
            &rules,
        );
        call.fields("grant_type") == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
            && claims.is_ok_and(|it| text(&it.claims["scope"]).ends_with("/cloud-platform"))
    }

    /// Below version 3, conditions are hidden. The reply may say version 1 all the same.
    fn policy(&self, with_conditions: bool) -> Answer {
        let hidden = |binding: &Value| match binding.get("condition") {
            Some(_) if !with_conditions => {
                json!({ "role": format!("{}_withcond_0", text(&binding["role"])), "members": binding["members"] })
            }
            _ => binding.clone(),
        };
        Answer::Json(
            200,
            json!({ "version": 1, "etag": self.etag.to_string(), "bindings": self.bindings.iter().map(hidden).collect::<Value>() }),
        )
    }

    fn set(&mut self, policy: &Value) -> Answer {
        if self.rivals > 0 {
            self.bindings
                .push(json!({ "role": format!("roles/rival{}", self.rivals), "members": ["user:rival@example.com"] }));
            (self.rivals, self.etag) = (self.rivals - 1, self.etag + 1);
        }
        let bindings = policy["bindings"].as_array().cloned().unwrap_or_default();
        let counts = || bindings.iter().map(|binding| binding["members"].as_array().map_or(0, Vec::len));
        let invalid = |message| refusal(400, "INVALID_ARGUMENT", message);
        match policy["etag"].as_str() {
            Some(etag) if etag != self.etag.to_string() => {
                refusal(409, "ABORTED", "There were concurrent policy changes.")
            }
            _ if policy["version"] != 3 => invalid("A policy with conditions must have version 3."),
            _ if counts().any(|count| count == 0) => invalid("A binding has no members."),
            _ if counts().sum::<usize>() > 1_500 => {
                invalid("The number of members in the policy is larger than the maximum allowed size 1,500.")
            }
            _ if bindings.iter().filter(|binding| gives(binding)).count() > 20 => {
                invalid("More than 20 bindings have the same role and principal.")
            }
            _ if bindings
                .iter()
                .any(|binding| binding["condition"]["title"].as_str().is_some_and(|title| title.len() > 100)) =>
            {
                invalid("A title is too long.")
            }
            _ => {
                // A member comes back in the case of the account, whatever was sent.
                self.bindings =
                    serde_json::from_str(&json!(bindings).to_string().replace(MEMBER, "user:Developer@example.com"))
                        .unwrap();
                self.times_without_member += usize::from(!self.bindings.iter().any(gives));
                self.etag += 1;
                self.policy(true)
            }
        }
    }
}

impl Google {
    fn edit(&self, change: impl FnOnce(&mut Vec<Value>)) {
        let project = &mut self.fake.lock().state;
        change(&mut project.bindings);
        project.etag += 1;
    }
}

#[async_trait(?Send)]
impl World for Google {
    fn keys(&self) -> String {
        let key = json!({ "type": "service_account", "client_email": ACCOUNT, "private_key": KEYS[0], "token_uri": self.fake.lock().state.token_url });
        format!(
            "kind = 'gcp'\nendpoint = 'http://{}'\nuser_suffix = '@example.com'\ncredentials = '{key}'",
            self.valve.address
        )
    }

    fn role(&self) -> (String, Option<String>) {
        (ROLE_ON_GOOGLE.to_owned(), Some("payments-prod".to_owned()))
    }

    fn valve(&self) -> &Valve {
        &self.valve
    }

    async fn gives_access(&self) -> bool {
        self.fake.lock().state.bindings.iter().any(gives)
    }

    async fn ends(&self) -> Option<Vec<Time>> {
        sorted(self.fake.lock().state.bindings.iter().filter_map(|it| conditional_end(&it["condition"])).collect())
    }

    async fn continuity(&self) -> Value {
        self.fake.lock().state.times_without_member.into()
    }

    async fn give_standing_access(&self) {
        self.edit(|bindings| {
            bindings.push(json!({ "role": ROLE_ON_GOOGLE, "members": ["user:Developer@example.com"] }))
        });
    }

    async fn wipe(&self) {
        self.edit(|bindings| bindings.retain(|binding| !gives(binding)));
    }

    async fn contents(&self) -> Value {
        self.fake.lock().state.bindings.clone().into()
    }
}

#[tokio::test]
async fn approvals_that_land_together_and_rival_writes_all_survive() {
    let world = start().await;
    let scene = alone(&world).await;
    world.fake.lock().state.rivals = 6;
    for id in join_all((0..10).map(|_| approved(&scene))).await {
        until_status(&scene.developer, &id, "active").await;
    }
    assert_eq!((world.ends().await.unwrap().len(), world.contents().await.as_array().unwrap().len()), (10, 2 + 6 + 10));
}

#[tokio::test]
async fn a_grant_past_a_limit_says_so_and_gets_in_once_there_is_room() {
    let world = start().await;
    let scene = alone(&world).await;
    let mut held = Vec::new();
    for _ in 0..20 {
        held.push(scene.active(ROLE, "1h").await);
    }
    let (late, cause) = failing_grant(&scene).await;
    assert!(cause.contains("More than 20 bindings"), "{cause}");
    act(&scene.developer, &held[0], "release").await.ok();
    until_status(&scene.developer, &late, "active").await;

    act(&scene.developer, &held[1], "release").await.ok();
    until_status(&scene.developer, &held[1], "released").await;
    let crowd: Vec<_> = (0..1_500 - 3 - 19).map(|n| format!("user:{n}@example.com")).collect();
    world.edit(|bindings| bindings.push(json!({ "role": "roles/browser", "members": crowd })));
    assert!(failing_grant(&scene).await.1.contains("maximum allowed size 1,500"));
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_and_a_dead_token_is_replaced() {
    let world = start().await;
    let scene = alone(&world).await;
    world.fake.set_trouble(Some(Trouble::Throttled(120)));
    let (id, cause) = failing_grant(&scene).await;
    assert!(cause.contains("(429)"), "{cause}");
    scene.app.pass(Period::seconds(60)).await;
    assert_eq!(world.fake.lock().troubled_calls, 1);

    world.fake.set_trouble(None);
    world.fake.lock().state.valid_token += 1;
    scene.app.pass(Period::seconds(60)).await;
    until_status(&scene.developer, &id, "active").await;
}

#[tokio::test]
async fn a_slow_answer_is_a_failure_that_is_retried() {
    let world = start().await;
    let scene = alone(&world).await;
    world.fake.set_trouble(Some(Trouble::Silent));
    let (id, cause) = failing_grant(&scene).await;
    assert_eq!(cause, "cannot reach it: no answer in 5 seconds");
    world.fake.set_trouble(None);
    until_status(&scene.developer, &id, "active").await;
}

#[tokio::test]
async fn a_metadata_server_gives_the_token_when_the_configuration_names_it() {
    let world = start().await;
    let mut scene = alone(&world).await;
    let keys =
        format!("kind = 'gcp'\nendpoint = '{0}'\nmetadata_url = '{0}'\nuser_suffix = '@example.com'", world.fake.url);
    scene.app.configure(&format!("[[targets]]\nname = 'it'\nallowed_roles = ['{ROLE_ON_GOOGLE}']\n{keys}"));
    scene.app.restart().await;
    scene.active(ROLE, "1h").await;
    assert_eq!(world.fake.calls_to("/default/token").len(), 1);
}
