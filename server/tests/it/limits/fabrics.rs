//! A fabric's file, and its graph.

use super::*;

struct Site {
    scene: Scene,
    repository: Repository,
}

impl Site {
    async fn start() -> Self {
        let scene = Scene::start(NO_WORKERS).await;
        Self { repository: scene.repository("r", &[("main.tf", RESOURCE)]), scene }
    }

    fn member(&self, name: &str) -> String {
        format!("[[members]]\nname = '{name}'\nservice = 'payments'\nrepo = '{}'\n", self.repository.path())
    }

    fn members(&self, count: usize) -> String {
        numbered(count, |n| self.member(&n.to_string())).concat()
    }

    /// Each member comes after all that are before it, until there are `count` dependencies.
    fn linked(&self, count: usize) -> String {
        let (mut file, mut left) = (String::new(), count);
        for member in 0.. {
            let after = numbered(member.min(left), |n| format!("'{n}'"));
            file += &format!("{}after = [{}]\n", self.member(&member.to_string()), after.join(","));
            left -= after.len();
            if left == 0 {
                break;
            }
        }
        file
    }

    async fn send(&self, path: &str, file: &str) -> Reply {
        self.scene.post(path, json!({ "name": "site", "toml": file })).await
    }
}

#[tokio::test]
async fn the_file() {
    let site = Site::start().await;
    // Lockhouse gives each member one more variable: `TF_VAR_fabric`, whose value is `site`.
    let many = format!("{}{}", numbered(249, |n| format!("variables.v{n} = 1\n")).concat(), site.members(200));
    let large = format!("env.A = '{}'\n{}", "x".repeat(64 * KIB - "ATF_VAR_fabricsite".len()), site.members(512));
    let one_more = |file: &str| format!("{file}env.B = ''");
    let name = |length: usize| site.member(&"a".repeat(length - "site-".len()));
    for (at, above, status, words) in [
        (padded(&site.members(1), MIB), padded(&site.members(1), MIB + 1), 413, "the limit of 1024 KiB"),
        (site.members(3_000), site.members(3_001), 422, "1 to 3000 members"),
        (site.linked(100_000), site.linked(100_001), 422, "at most 100000 dependencies"),
        (many.clone(), one_more(&many), 422, "at most 50000 variables"),
        (large.clone(), one_more(&large), 422, "32 MiB in all"),
        (name(63), name(64), 422, "more than 63 characters"),
    ] {
        site.send("fabric-checks", &above).await.shows(status, words);
        site.send("fabric-checks", &at).await.ok();
    }
}

#[tokio::test]
async fn above_150_members_the_graph_shows_dots() {
    let site = Site::start().await;
    let browser = site.scene.admin.browser().await;
    // Dots are one picture, and boxes are a group of links.
    for (count, role) in [(150, "group"), (151, "img")] {
        site.send("fabrics", &site.members(count)).await.ok();
        browser.get("/fabrics/site").await.shows(200, &format!("<svg role=\"{role}\" aria-label=\"The members"));
    }
}

#[tokio::test]
async fn repositories_are_fetched_8_at_a_time() {
    let site = Site::start().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    let member =
        |n: usize| site.member(&n.to_string()).replace(site.repository.path(), &format!("http://{host}/{n}.git"));
    let file = numbered(9, member).concat();
    // No fetch ends until eight are under way. Then all fail, which ends the check before a ninth has its turn.
    let hold_eight = async {
        let mut held = Vec::new();
        while held.len() < 8 {
            held.push(listener.accept().await.unwrap());
        }
    };
    let both = async { tokio::join!(site.send("fabric-checks", &file), hold_eight).0 };
    tokio::time::timeout(crate::harness::PATIENCE, both).await.unwrap().shows(422, ".repo");
    let ninth = listener.into_std().unwrap().accept();
    assert_eq!(ninth.unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
