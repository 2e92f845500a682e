//! Mail, to a real SMTP server.

use std::{collections::BTreeMap, fs, path::Path};

use super::*;
use crate::harness::eventually;

/// Empties the mailbox. Mails are by their envelope's recipient.
fn collect(mailbox: &Path) -> BTreeMap<String, String> {
    let read = |file: std::io::Result<fs::DirEntry>| {
        let path = file.unwrap().path();
        let mail = fs::read_to_string(&path).unwrap().replace('\r', "").replace("=\n", "");
        fs::remove_file(path).unwrap();
        (mail.lines().find_map(|line| line.strip_prefix("X-RcptTo: ")).unwrap().to_owned(), mail)
    };
    fs::read_dir(mailbox.join("new")).unwrap().map(read).collect()
}

#[tokio::test]
async fn mail_waits_for_the_server_and_goes_to_those_whom_it_concerns() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let scene = Scene::start(&format!("[[channels]]\nname = 'mail'\nkind = 'email'\nurl = 'smtp://{address}'\nfrom = 'Lockhouse <lockhouse@example.com>'")).await;
    let id = scene.ask(HOSTILE, false).await;
    assert_eq!(scene.health().await["waiting"], 2);

    let mailbox = scene.app.dir().join("mailbox");
    let mut server = tokio::process::Command::new("aiosmtpd");
    let _server = server
        .args(["--nosetuid", "--listen", &address, "--class", "aiosmtpd.handlers.Mailbox"])
        .arg(&mailbox)
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    eventually("the mail server", || async { tokio::net::TcpStream::connect(&address).await.ok() }).await;
    scene.app.pass(Period::minutes(5)).await;
    let mails = collect(&mailbox);
    assert_eq!(mails.keys().collect::<Vec<_>>(), ["pager@example.com", "reviewer@example.com"]);
    let (head, body) = mails["reviewer@example.com"].split_once("\n\n").unwrap();
    assert!(
        head.contains("Subject: [Lockhouse] developer@example.com asks for look")
            && head.contains("text/plain")
            && !head.contains("Bcc"),
        "{head}"
    );
    assert!(
        ["> <!channel> <@U0000009> & <b>bold</b>", "\n> Bcc: other@", "Period: 1h\n", &format!("/access/{id}")]
            .iter()
            .all(|part| body.contains(part)),
        "{body}"
    );

    scene.act(&scene.reviewer, &id, "deny", json!({ "comment": "use a sandbox" })).await;
    let mails = collect(&mailbox);
    assert!(mails.len() == 1 && mails["developer@example.com"].contains("> use a sandbox"), "{mails:?}");
}
