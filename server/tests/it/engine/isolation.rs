//! What a provisioner can reach of the real server.

use super::*;
use crate::harness::{BOOTSTRAP_TOKEN, Site};

#[tokio::test]
async fn a_provisioner_reads_neither_the_server_nor_another_run() {
    let gate = Gate::start().await;
    let environment = [("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN), ("SERVER_ONLY", "x")];
    let scene =
        Scene::on(Process::start_on(Site::new("").await, &environment).await, &gate.resource("hold", &[])).await;
    let other_run = scene.in_background("apply app --yes").await;
    gate.until_holding(1).await;

    let work = fs::read_dir(scene.server.dir().join("work")).unwrap().next().unwrap().unwrap().path().join(&other_run);
    let (data, pid) = (scene.server.data_dir(), scene.server.pid());
    let files = [data.join("master.key"), data.join("instance"), scene.server.config_file(), work.join("src/main.tf")];
    assert!(files.iter().all(|file| fs::read(file).is_ok()), "{files:?}");
    let mut attempts = vec!["cat main.tf".to_owned()];
    attempts.extend(files.iter().map(|file| format!("cat {}", file.display())));
    attempts.extend([&data, &work].map(|folder| format!("ls {}", folder.display())));
    attempts.extend([
        format!("touch {}/planted", data.display()),
        format!("cat /proc/{pid}/environ"),
        format!("cat /proc/{pid}/cwd/lockhouse.toml"),
        "printenv SERVER_ONLY".to_owned(),
        "printenv LOCKHOUSE_BOOTSTRAP_TOKEN".to_owned(),
    ]);
    let script: String =
        attempts.iter().enumerate().map(|(n, it)| format!("({it}) >/dev/null 2>&1; echo try{n}=$?.\n")).collect();
    let code = format!(
        "resource \"terraform_data\" \"a\" {{\n provisioner \"local-exec\" {{\n command = <<END\n{script}END\n}}\n}}"
    );
    scene.repository.commit(&[("curious/main.tf", &code)]);
    scene.add_workspace("curious", "--dir curious").await;

    let log = scene.cli("apply curious --yes").await.ok().stderr.clone();
    for (n, attempt) in attempts.iter().enumerate() {
        assert!(log.contains(&format!("(local-exec): try{n}=")), "{attempt}\n{log}");
        assert_eq!(log.contains(&format!("(local-exec): try{n}=0.")), n == 0, "{attempt}");
    }
    gate.open();
    scene.until_status(&other_run, "applied").await;
}
