use std::{
    fs,
    os::{fd::AsRawFd, unix::fs::symlink},
};

use lockhouse_execution::*;

use crate::support::*;

#[tokio::test]
async fn a_provisioner_sees_the_system_and_its_own_folder_only() {
    let mut rig = Rig::tofu("").await;
    let root = rig.root.path().to_owned();
    let private = ["data/state", "shared/lockhouse.toml", "work/run-0000000000000000/src/main.tf"];
    for path in private.iter().chain(&["shared/open", "elsewhere/file"]).map(|name| root.join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "content").unwrap();
    }
    let mut settings = settings(&root);
    settings.hidden.push(root.join("shared/lockhouse.toml"));
    // All that is hidden lies inside a readable folder.
    settings.readable = vec![root.clone()];
    rig.executor = Executor::new(settings).unwrap();
    assert!(!matches!(rig.executor.isolation(), Isolation::Unavailable(_)));
    let (unlisted, server) = (tempfile::NamedTempFile::new().unwrap(), std::process::id());
    let inheritable = rustix::io::fcntl_dupfd_cloexec(fs::File::open(root.join("data/state")).unwrap(), 200).unwrap();
    rustix::io::fcntl_setfd(&inheritable, rustix::io::FdFlags::empty()).unwrap();

    let root = root.display();
    let allowed = [
        format!("cat {root}/shared/open /etc/passwd /etc/hosts"),
        "echo x >file && echo x >$HOME/file && echo x >$TMPDIR/file && mv file $HOME/moved".to_owned(),
        "echo x >/dev/stderr && head -c 1 /dev/urandom".to_owned(),
        "grep 'CapEff:.0000000000000000' /proc/self/status".to_owned(),
    ];
    let mut refused: Vec<String> = private.iter().map(|name| format!("cat {root}/{name}")).collect();
    refused.extend([
        format!("ls {root}/data"),
        format!("ls {root}/work"),
        format!("ln {root}/data/state linked"),
        format!("echo x >{root}/shared/open"),
        format!("cat {}", unlisted.path().display()),
        format!("cat /proc/{server}/environ"),
        format!("test -e /proc/self/fd/{}", inheritable.as_raw_fd()),
        "printenv LOCKHOUSE_TEST_ENGINES".to_owned(),
        "echo x >../processes".to_owned(),
        "test -e .git || test -e ../git".to_owned(),
    ]);
    if rig.executor.isolation() == Isolation::Full {
        refused.push(format!("kill -0 {server}"));
    }
    // For root, full isolation includes Unix sockets. Curl exits with 7 if it cannot connect.
    let socket = rig.root.path().join("data/socket");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    if rig.executor.isolation() == Isolation::Full && rustix::process::geteuid().is_root() {
        refused.push(format!("curl -m 1 --unix-socket {} http://localhost; test $? != 7", socket.display()));
    }
    let attempt = |(n, command)| format!("({command}) >/dev/null 2>&1; echo {n}=$?.\n");
    rig.commit(&[(
        "main.tf",
        &provisioner(&allowed.iter().chain(&refused).enumerate().map(attempt).collect::<String>()),
    )]);
    rig.plan_and_apply(&rig.request()).await;

    let log = rig.log();
    for (n, command) in allowed.iter().chain(&refused).enumerate() {
        assert!(log.contains(&format!("(local-exec): {n}=")), "{command}");
        assert_eq!(log.contains(&format!("(local-exec): {n}=0.")), n < allowed.len(), "{command}");
    }
}

#[tokio::test]
async fn links_in_a_repository_do_not_lead_the_server_outside() {
    let rig = Rig::tofu("").await;
    let outside = rig.root.path().join("data");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("main.tf"), "# hush").unwrap();
    let script = format!("ln -s {}/main.tf errored.tfstate; exit 1", outside.display());
    rig.commit(&[("shared.tf", "variable a {}"), ("env/main.tf", &provisioner(&script)), ("bad/ok.tf", "")]);
    symlink("../shared.tf", rig.repository.join("env/shared.tf")).unwrap();
    symlink("env", rig.repository.join("inner")).unwrap();
    for name in ["outer", "env/.terraform", "env/terraform.tfstate.d"] {
        symlink(&outside, rig.repository.join(name)).unwrap();
    }
    for name in ["env/notes", "bad/main.tf"] {
        symlink(outside.join("main.tf"), rig.repository.join(name)).unwrap();
    }
    rig.commit(&[]);
    let request = |directory: &str| {
        let mut request = rig.request();
        request.job.directory = directory.into();
        request.job.variables.push(variable("a", "1"));
        request
    };

    assert_fails(rig.plan(&request("outer")).await, "missing_folder", "leads out of the repository");
    assert_fails(rig.plan(&request("bad")).await, "configuration", "leads out of the repository");
    let request = request("inner");
    let planned = rig.plan(&request).await.unwrap();
    let archive = std::io::Read::bytes(std::io::BufReader::new(flate2::read::GzDecoder::new(&*planned.bundle)));
    assert!(!String::from_utf8_lossy(&archive.map(Result::unwrap).collect::<Vec<u8>>()).contains("hush"));
    let applied = rig.apply(&request, &planned).await;
    assert_eq!(applied.errored_state, None);
    assert_fails(applied.result, "apply", "exit status 1");
    assert!(rig.has_no_run_folders());
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(outside.join("main.tf")).unwrap(), "# hush");
}
