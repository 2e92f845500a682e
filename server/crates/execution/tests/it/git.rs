use std::{
    env, fs,
    io::Write,
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
};

use lockhouse_domain::Secret;
use lockhouse_execution::*;

use crate::support::{
    http::{Request, Response, respond, serve},
    *,
};

const TOKEN: &str = "hush-git-token";
const CODE: &str = "output o { value = 1 }";

fn from(rig: &Rig, url: &str, credential: Option<Credential>) -> PlanJob {
    PlanJob {
        source: Source { url: url.into(), branch: None, credential, allow_local: false, token_reach: None },
        ..rig.request()
    }
}

fn token(token: &str) -> Option<Credential> {
    Some(Credential::Token { username: None, token: Secret::new(token) })
}

fn smart(root: &Path, request: &Request) -> Response {
    let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
    let mut backend = Command::new("git")
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REQUEST_METHOD", &request.method), ("PATH_INFO", &request.path)])
        .envs([("QUERY_STRING", &*request.query), ("CONTENT_TYPE", header("content-type"))])
        .envs([("GIT_PROTOCOL", header("git-protocol")), ("HTTP_CONTENT_ENCODING", header("content-encoding"))])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    backend.stdin.take().unwrap().write_all(&request.body).unwrap();
    let output = backend.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|window| window == b"\r\n\r\n").unwrap();
    let headers = String::from_utf8_lossy(&output[..end + 2]).into_owned();
    Response {
        status: if headers.contains("Status: 404") { 404 } else { 200 },
        headers,
        body: output[end + 4..].into(),
    }
}

fn dumb(root: &Path, request: &Request) -> Response {
    fs::read(root.join(&request.path[1..])).map_or_else(|_| respond(404, ""), |file| respond(200, file))
}

fn host(rig: &Rig, protocol: fn(&Path, &Request) -> Response) -> String {
    let root = rig.root.path().to_owned();
    serve(move |request| match request.password().as_deref() {
        Some(TOKEN) => protocol(&root, &request),
        _ => respond(401, ""),
    })
}

#[tokio::test]
async fn http_with_a_token_that_the_engine_never_sees() {
    let rig = Rig::tofu(&provisioner("! (env; grep -rs . . ../git $HOME) | grep -q 'hush[-]git'")).await;
    git(&rig.repository, &["update-server-info"]);
    for protocol in [smart, dumb] {
        let url = format!("{}/repository/.git", host(&rig, protocol));
        for credential in [None, token("hush-wrong")] {
            let failure = failure(rig.plan(&from(&rig, &url, credential)).await);
            assert!(failure.class == "repository" && failure.next_step.contains("a token"), "{failure:?}");
        }
        let mut request = from(&rig, &url, token(&format!("{TOKEN}\r\n")));
        request.replace = vec!["terraform_data.script".into()];
        assert_eq!(rig.plan_and_apply(&request).await.counts.add, 1);
    }
    assert!(!rig.log().contains(TOKEN) && !rig.log().contains("hush-wrong"));
}

#[tokio::test]
async fn submodules_get_the_token_only_on_the_same_host() {
    let rig = Rig::tofu("module m { source = \"./shared\" }\noutput o { value = module.m.o }").await;
    let (shared, address) = (rig.root.path().join("shared"), host(&rig, smart));
    git(rig.root.path(), &["init", "--quiet", "shared"]);
    fs::write(shared.join("main.tf"), CODE).unwrap();
    git(&shared, &["add", "."]);
    git(&shared, &["commit", "--quiet", "--message=Pinned"]);
    git(&rig.repository, &["submodule", "--quiet", "add", "../shared", "shared"]);
    rig.commit(&[]);
    fs::write(shared.join("main.tf"), "output o { value = 2 }").unwrap();
    git(&shared, &["commit", "--quiet", "--all", "--message=Later"]);
    let request = from(&rig, &format!("{address}/repository"), token(TOKEN));
    assert_eq!(rig.plan(&request).await.unwrap().summary.outputs[0].after, Shown::Value("1".into()));

    let passwords = Arc::<Mutex<Vec<Option<String>>>>::default();
    let notes = passwords.clone();
    let other = serve(move |request| {
        notes.lock().unwrap().push(request.password());
        respond(401, "")
    });
    rig.commit(&[(".gitmodules", &format!("[submodule \"shared\"]\npath = shared\nurl = {other}/shared\n"))]);
    assert_fails(rig.plan(&request).await, "repository", "A submodule could not be fetched");
    let passwords = passwords.lock().unwrap();
    assert!(!passwords.is_empty() && passwords.iter().all(Option::is_none));
}

#[tokio::test]
async fn branches_and_local_repositories() {
    let rig = Rig::tofu(CODE).await;
    git(&rig.repository, &["tag", "next"]);
    git(&rig.repository, &["switch", "--quiet", "--create", "next"]);
    rig.commit(&[("main.tf", "output o { value = 2 }")]);
    git(&rig.repository, &["switch", "--quiet", "main"]);
    let request = |url: &str, branch: Option<&str>| PlanJob {
        source: Source {
            url: url.into(),
            branch: branch.map(Into::into),
            credential: None,
            allow_local: true,
            token_reach: None,
        },
        ..rig.request()
    };
    let path = rig.repository.display().to_string();
    for (branch, value) in [(None, "1"), (Some("next"), "2")] {
        let planned = rig.plan(&request(&format!("file://{path}"), branch)).await.unwrap();
        assert_eq!(planned.summary.outputs[0].after, Shown::Value(value.into()));
    }
    assert_fails(rig.plan(&request(&path, Some("gone"))).await, "repository", "no branch \"gone\"");
    assert_fails(rig.plan(&request(&format!("{path}-gone"), None)).await, "repository", "does not exist");
    assert_fails(rig.plan(&from(&rig, &path, None)).await, "repository", "the server's own disk");
    assert_fails(rig.plan(&from(&rig, &serve(|_| respond(503, "")), None)).await, "repository", "503");

    git(rig.root.path(), &["init", "--quiet", "--bare", "data/empty.git"]);
    let empty = rig.root.path().join("data/empty.git").display().to_string();
    assert_fails(rig.plan(&request(&empty, None)).await, "repository", "no commit on its default branch");
}

/// Returns the private and the public key.
fn key_pair(path: &Path) -> (String, String) {
    assert!(
        Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(path).status().unwrap().success()
    );
    (fs::read_to_string(path).unwrap(), fs::read_to_string(path.with_extension("pub")).unwrap())
}

#[tokio::test]
async fn ssh_with_a_key_and_known_hosts() {
    let rig = Rig::tofu(CODE).await;
    let root = rig.root.path();
    let [(_, host_key), (user_key, _), (other_key, other_public)] =
        ["host", "user", "other"].map(|name| key_pair(&root.join(name)));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let search_path = env::var("PATH").unwrap();
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {0}/host\nAuthorizedKeysFile {0}/user.pub\nStrictModes no\n\
         PidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv PATH={search_path}\n",
        root.display()
    );
    fs::write(root.join("sshd_config"), config).unwrap();
    let sshd = env::split_paths(&search_path).map(|folder| folder.join("sshd")).find(|path| path.exists());
    let mut sshd = tokio::process::Command::new(sshd.expect("sshd is not on PATH; run the tests with scripts/test"));
    let _sshd = sshd.args(["-D", "-E", "/dev/null", "-f"]).arg(root.join("sshd_config")).kill_on_drop(true).spawn();
    until("sshd listens", || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;

    let url = format!("ssh://127.0.0.1:{port}{}", rig.repository.display());
    let plan = async |key: &str, host_key: Option<&String>| {
        let known_hosts = host_key.map(|key| format!("[127.0.0.1]:{port} {key}"));
        rig.plan(&from(&rig, &url, Some(Credential::SshKey { private_key: Secret::new(key), known_hosts }))).await
    };
    let as_pasted = user_key.trim().replace('\n', "\r\n");
    assert!(plan(&as_pasted, None).await.unwrap().summary.has_changes);
    assert!(plan(&user_key, Some(&host_key)).await.unwrap().summary.has_changes);
    assert!(failure(plan(&user_key, Some(&other_public)).await).next_step.contains("known hosts"));
    assert!(failure(plan(&other_key, Some(&host_key)).await).next_step.contains("SSH key"));
}
