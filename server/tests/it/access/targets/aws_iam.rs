//! Time-bound inline policies, on moto.

use super::{
    moto::{Moto, elements, iam_form, unsigned},
    *,
};
use crate::harness::client;

const POLICY: &str =
    r#"{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:PurgeQueue", "Resource": "*"}]}"#;
const USER: (&str, &str) = ("UserName", "developer");

pub struct Iam(Moto);

pub async fn start() -> Iam {
    let moto = Moto::start().await;
    moto.iam("CreateUser", &[USER]).await;
    moto.iam("CreatePolicy", &[("PolicyName", "purge"), ("PolicyDocument", POLICY)]).await;
    Iam(moto)
}

impl Iam {
    async fn policies(&self) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        for name in elements(&self.0.iam("ListUserPolicies", &[USER]).await, "member") {
            let xml = self.0.iam("GetUserPolicy", &[USER, ("PolicyName", name)]).await;
            let encoded = elements(&xml, "PolicyDocument").concat().replace("&quot;", "\"");
            let (document, _) = url::form_urlencoded::parse(encoded.trim().as_bytes()).next().unwrap();
            found.push((name.to_owned(), serde_json::from_str(&document).unwrap()));
        }
        found
    }
}

#[async_trait(?Send)]
impl World for Iam {
    fn keys(&self) -> String {
        format!("kind = 'aws-iam'\n{}", self.0.keys())
    }

    fn role(&self) -> (String, Option<String>) {
        (format!("arn:aws:iam::{}:policy/purge", self.0.account), None)
    }

    fn valve(&self) -> &Valve {
        &self.0.valve
    }

    async fn gives_access(&self) -> bool {
        self.policies().await.iter().any(|(_, policy)| policy["Statement"][0]["Action"] == "sqs:PurgeQueue")
    }

    async fn ends(&self) -> Option<Vec<Time>> {
        sorted(
            self.policies()
                .await
                .iter()
                .filter_map(|(_, it)| it["Statement"][0]["Condition"]["DateLessThan"].get("aws:CurrentTime"))
                .map(time)
                .collect(),
        )
    }

    async fn continuity(&self) -> Value {
        self.0.calls_of("Delete").into()
    }

    async fn give_standing_access(&self) {
        self.0.iam("PutUserPolicy", &[USER, ("PolicyName", "standing"), ("PolicyDocument", POLICY)]).await;
    }

    async fn wipe(&self) {
        for (name, _) in self.policies().await {
            self.0.iam("DeleteUserPolicy", &[USER, ("PolicyName", &name)]).await;
        }
    }

    async fn contents(&self) -> Value {
        json!(self.policies().await)
    }
}

#[tokio::test]
async fn a_web_identity_token_stands_in_for_a_key() {
    let world = start().await;
    let mut scene = alone(&world).await;
    std::fs::write(scene.app.dir().join("token"), "a-projected-token\n").unwrap();
    let keys = format!(
        "kind = 'aws-iam'\nendpoint = '{}'\nrole_arn = 'arn:aws:iam::{}:role/lockhouse'\nweb_identity_token_file = 'token'",
        world.0.front.url, world.0.account
    );
    scene.app.configure(&format!("[[targets]]\nname = 'it'\nallowed_roles = ['{}']\n{keys}", world.role().0));
    scene.app.restart().await;
    scene.active(ROLE, "1h").await;
    assert_eq!(world.0.calls_of("AssumeRoleWithWebIdentity"), 1);
    assert_ne!(world.0.front.lock().calls.last().unwrap().header("x-amz-security-token"), "");
}

/// A moto of its own, since checking signatures and policies is a setting of the whole server.
#[tokio::test]
async fn calls_are_signed_and_the_documented_policy_is_enough() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut command = tokio::process::Command::new("moto_server");
    command
        .args(["--host", "127.0.0.1", "--port", &port])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null());
    let (_server, url) = (command.kill_on_drop(true).spawn().unwrap(), format!("http://127.0.0.1:{port}"));
    eventually("moto", || async { tokio::net::TcpStream::connect(format!("127.0.0.1:{port}")).await.ok() }).await;
    let iam = async |action, parameters: &[(&str, &str)]| {
        Reply::of(unsigned(&url, "iam").form(&iam_form(action, parameters))).await.shows(200, action).text.clone()
    };
    let own = ("UserName", "lockhouse");
    iam("CreateUser", &[USER]).await;
    iam("CreateUser", &[own]).await;
    let arn =
        elements(&iam("CreatePolicy", &[("PolicyName", "purge"), ("PolicyDocument", POLICY)]).await, "Arn").concat();
    iam(
        "PutUserPolicy",
        &[own, ("PolicyName", "own"), ("PolicyDocument", include_str!("../../../../../deploy/aws-iam-policy.json"))],
    )
    .await;
    let key = iam("CreateAccessKey", &[own]).await;
    Reply::of(client().build().unwrap().post(format!("{url}/moto-api/reset-auth")).body("0")).await.ok();

    let (id, secret) = (elements(&key, "AccessKeyId").concat(), elements(&key, "SecretAccessKey").concat());
    let config = |secret: &str| {
        format!(
            "[[targets]]\nname = 'it'\nkind = 'aws-iam'\nallowed_roles = ['{arn}']\nendpoint = '{url}'\naccess_key_id = '{id}'\nsecret_access_key = '{secret}'"
        )
    };
    let file = format!(
        "id = 'payments'\nowners = ['group:payments']\n[access]\nreviewers = ['group:payments-leads']\nroles = [{{ name = 'it', target = 'it', role = '{arn}' }}]"
    );
    let mut scene = Scene::of(Namespace::missing(), &config("wrong"), &file).await;
    let (id, cause) = failing_grant(&scene).await;
    assert!(cause.contains("SignatureDoesNotMatch"), "{cause}");

    scene.app.configure(&config(&secret));
    scene.app.restart().await;
    until_status(&scene.developer, &id, "active").await;
    scene.run(&scene.app.admin(), "target test it").await.ok();
    act(&scene.developer, &id, "release").await.ok();
    until_status(&scene.developer, &id, "released").await;
}
