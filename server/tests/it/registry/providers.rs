//! Engines install providers through the network mirror, and their lock files still verify.

use std::{fs, os::unix::fs::symlink, path::Path};

use serde_json::json;

use super::{Laptop, PLATFORM, TERRAFORM, TLS, TOFU, by, over_tls};
use crate::harness::{Reply, Repository, Site, TestApp, assert_says, default_hosts, rig, text};

const CODE: &str = "resource \"null_resource\" \"a\" {}\n";
const RELEASE: &str = "terraform-provider-null_3.3.0_linux_amd64.zip";
const LOCK_FILE: &str = ".terraform.lock.hcl";

/// An unpacked mirror, of links to the rig's provider.
fn fill(site: &Site) {
    for host in default_hosts() {
        let place = site.dir().join("mirror").join(&host).join("hashicorp/null/3.3.0");
        fs::create_dir_all(&place).unwrap();
        let real = Path::new(&rig("LOCKHOUSE_TEST_MIRROR")).join(&host).join("hashicorp/null/3.3.0/linux_amd64");
        symlink(real, place.join("linux_amd64")).unwrap();
    }
}

#[tokio::test]
async fn both_engines_install_through_the_mirror_under_a_committed_lock_file() {
    let site = Site::new(&format!("{TLS}[execution]\nprovider_mirror = 'mirror'")).await;
    fill(&site);
    let server = over_tls(site).await;
    let anyone = server.user("anyone", &[]).await;
    let network = format!("network_mirror {{ url = \"{}/registry/providers/\" }}", server.url);
    let install = async |engine| {
        // The lock file is made without Lockhouse.
        let laptop = Laptop::new(&server, engine, CODE);
        laptop.configure(&anyone, &format!("filesystem_mirror {{ path = \"{}\" }}", rig("LOCKHOUSE_TEST_MIRROR")));
        laptop.run("init").await.ok();
        fs::remove_dir_all(laptop.dir.join(".terraform")).unwrap();
        laptop.configure(&anyone, &network);
        laptop.run("init -lockfile=readonly").await.ok();
        assert_says(&laptop.run("plan").await.ok().stdout, &["1 to add"]);
        laptop
    };
    let (laptop, _) = tokio::join!(install(TOFU), install(TERRAFORM));

    let lock = fs::read_to_string(laptop.dir.join(LOCK_FILE)).unwrap();
    let (start, rest) = lock.split_once("h1:").unwrap();
    fs::write(laptop.dir.join(LOCK_FILE), format!("{start}h1:AAAAAAAA{}", &rest[8..])).unwrap();
    fs::remove_dir_all(laptop.dir.join(".terraform")).unwrap();
    assert_says(&laptop.run("init").await.stderr, &["checksums"]);

    // The same provider as a release's zip file, under a lock file that knows only that file's hash.
    let host = default_hosts().remove(0);
    let made = server.data_dir().join("provider-cache").join(&host).join("hashicorp/null/3.3.0/linux_amd64/zip");
    let zip = fs::read(fs::read_dir(made).unwrap().next().unwrap().unwrap().path()).unwrap();
    fs::write(server.dir().join(RELEASE), &zip).unwrap();
    fs::remove_dir_all(server.dir().join("mirror").join(&host)).unwrap();
    let slip = by(&server, &server.admin(), &format!("provider add {RELEASE} --from hashicorp/null")).await;
    assert_says(&slip.stderr, &["is not HOST/NAMESPACE"]);
    by(&server, &server.admin(), &format!("provider add {RELEASE} --from {host}/hashicorp")).await.ok();
    let by_zip = format!("{start}zh:{}{}", lockhouse_domain::sha256_hex(&zip), &rest[44..]);
    fs::write(laptop.dir.join(LOCK_FILE), by_zip).unwrap();
    laptop.run("init").await.ok();
    assert_says(&fs::read_to_string(laptop.dir.join(LOCK_FILE)).unwrap(), &[&rest[..44]]);

    server.service(PLATFORM).await;
    let repository = Repository::new(server.dir().join("code"), &[("main.tf", CODE), (LOCK_FILE, &lock)]);
    by(&server, &server.admin(), &format!("workspace create app --service platform --repo {}", repository.path()))
        .await
        .ok();
    assert_eq!(by(&server, &server.admin(), "plan app").await.ok().json()["changes"]["add"], 1);
}

#[tokio::test]
async fn a_folder_is_zipped_once_and_only_sound_releases_are_taken() {
    let site = Site::new("[execution]\nprovider_mirror = 'mirror'").await;
    let folder = site.dir().join("mirror/example.com/acme/tiny/1.0.0/linux_arm64");
    fs::create_dir_all(folder.join("docs")).unwrap();
    fs::write(folder.join("docs/LICENSE"), "terms").unwrap();
    fs::write(folder.join("terraform-provider-tiny"), "first").unwrap();
    let app = TestApp::start_on(site, |_| {}).await;
    let admin = app.admin();
    let offer = async |version: &str| {
        let document = admin.get(&format!("/registry/providers/example.com/acme/tiny/{version}.json")).await.ok();
        let offer = document["archives"]["linux_arm64"].clone();
        let zip = app.anonymous().request("GET", &text(&offer["url"])).send().await.unwrap().bytes().await.unwrap();
        (offer["hashes"].clone(), zip)
    };
    let all = futures_util::future::join_all([(); 8].map(|()| offer("1.0.0"))).await;
    assert!(all.iter().all(|one| *one == all[0]));
    fs::write(folder.join("terraform-provider-tiny"), "second").unwrap();
    let (hashes, zip) = offer("1.0.0").await;
    assert!(hashes != all[0].0 && zip != all[0].1);
    let cache = app.data_dir().join("provider-cache/example.com/acme/tiny/1.0.0/linux_arm64/zip");
    assert_eq!(fs::read_dir(cache).unwrap().count(), 1);

    let path = |name: &str| format!("/api/v1/providers/example.com/acme/terraform-provider-{name}_linux_arm64.zip");
    let put = async |name: &str, bytes: &[u8]| Reply::of(admin.request("PUT", &path(name)).body(bytes.to_vec())).await;
    put("tiny_2.0.0", &zip[..zip.len() / 2]).await.shows(422, "is not a sound zip file");
    put("other_2.0.0", &zip).await.shows(422, "has no program terraform-provider-other");
    put("tiny_two", &zip).await.shows(422, "is not the name of a provider's release");
    put("tiny_1.0.0", &zip).await.shows(409, "already has");
    put("tiny_2.0.0", &zip).await.ok();
    put("tiny_2.0.0", &zip).await.ok();
    put("tiny_2.0.0", &all[0].1).await.shows(409, "already has");
    assert_eq!(offer("2.0.0").await.0, json!([hashes[0], format!("zh:{}", lockhouse_domain::sha256_hex(&zip))]));
    let index = "/registry/providers/example.com/acme/tiny/index.json";
    assert_eq!(admin.get(index).await.ok(), json!({ "versions": { "1.0.0": {}, "2.0.0": {} } }));
    assert_eq!(fs::read_dir(app.dir().join("mirror")).unwrap().count(), 1);
    admin.browser().await.get("/providers").await.shows(200, "acme/tiny").shows(200, "only over HTTPS");

    admin.delete(&path("tiny_1.0.0")).await.shows(409, "unpacked folder");
    by(&app, &admin, "provider remove terraform-provider-tiny_2.0.0_linux_arm64.zip --from example.com/acme")
        .await
        .ok();
    let left = json!([{ "provider": "example.com/acme/tiny", "version": "1.0.0", "platform": "linux_arm64", "packed": false }]);
    assert_eq!(by(&app, &admin, "provider list").await.ok().json(), left);
    for missing in ["acme/none/index.json", "acme/tiny/2.0.0.json", "acme/tiny/index", "acme%2Ftiny/1.0.0/index.json"] {
        assert_eq!(admin.get(&format!("/registry/providers/example.com/{missing}")).await.status, 404, "{missing}");
    }
}
