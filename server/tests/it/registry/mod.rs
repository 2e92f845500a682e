//! The module registry and the provider mirror, as real engines use them.

mod providers;
mod publishing;
mod using;

use std::{fs, path::PathBuf};

use tokio::process::Command;

use crate::harness::{BOOTSTRAP_TOKEN, Output, Person, Process, Site, closed_url, rig, run};

const PLATFORM: &str = "id = 'platform'\nowners = ['group:platform']";
const TOFU: &str = "opentofu-1.11.5/bin/tofu";
const TERRAFORM: &str = "terraform-1.15.5/bin/terraform";

/// Engines speak to a registry only over TLS.
async fn over_tls(site: Site) -> Process {
    let make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out trusted.pem -subj /CN=lockhouse -addext subjectAltName=IP:127.0.0.1";
    run(Command::new("openssl").args(make.split(' ')).current_dir(site.dir())).await.ok();
    Process::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await
}

const TLS: &str = "[tls]\ncert = 'trusted.pem'\nkey = 'key.pem'\n";

/// Runs a command line, whose words have no spaces, with `--json`.
async fn by(site: &Site, person: &Person, line: &str) -> Output {
    crate::harness::cli(site.dir(), person, &line.split_whitespace().chain(["--json"]).collect::<Vec<_>>()).await
}

/// A folder of code on someone's own machine, from which only the server can be reached.
struct Laptop {
    dir: PathBuf,
    engine: PathBuf,
    certificate: PathBuf,
}

impl Laptop {
    fn new(server: &Process, engine: &str, code: &str) -> Self {
        let dir = tempfile::tempdir_in(server.dir()).unwrap().keep();
        fs::write(dir.join("main.tf"), code).unwrap();
        let engine = PathBuf::from(rig("LOCKHOUSE_TEST_ENGINES")).join(engine);
        Self { dir, engine, certificate: server.dir().join("trusted.pem") }
    }

    fn configure(&self, person: &Person, installation: &str) {
        let (host, token) = (person.url.trim_start_matches("https://"), &person.token);
        let config =
            format!("credentials \"{host}\" {{ token = \"{token}\" }}\nprovider_installation {{\n{installation}\n}}\n");
        fs::write(self.dir.join("cli.tfrc"), config).unwrap();
    }

    async fn run(&self, line: &str) -> Output {
        let mut engine = Command::new(&self.engine);
        engine.args(line.split(' ')).arg("-no-color").current_dir(&self.dir).env_clear().kill_on_drop(true);
        engine.env("HOME", &self.dir).env("TF_CLI_CONFIG_FILE", self.dir.join("cli.tfrc"));
        engine.env("SSL_CERT_FILE", &self.certificate).env("HTTPS_PROXY", closed_url());
        run(engine.env("CHECKPOINT_DISABLE", "1").env("AWS_EC2_METADATA_DISABLED", "true")).await
    }
}
