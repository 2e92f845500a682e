use std::{collections::BTreeMap, fs, path::PathBuf, process::Command, sync::Arc};

use lockhouse_rewrite::{Complaint, Fix, Plan, Reviser, Revision, Schemas, Settled, Sources, Verdict};
use serde_json::{Value, json};
use tempfile::TempDir;

pub type Files = BTreeMap<String, String>;
/// The type and the values of each resource, by address.
pub type Objects = BTreeMap<String, (Value, Value)>;

const PROVIDER: &str =
    "terraform {\n  required_providers {\n    postgresql = { source = \"cyrilgdn/postgresql\" }\n  }\n}\n";
/// Nothing listens there, and a plan that only creates never calls.
const SERVER: [(&str, &str); 3] = [("PGHOST", "127.0.0.1"), ("PGPORT", "1"), ("PGUSER", "nobody")];

pub struct Tofu {
    folder: TempDir,
    program: PathBuf,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/test, or see docs/testing.md"))
}

impl Tofu {
    pub fn new(files: &Files) -> Self {
        let engines = fs::read_dir(variable("LOCKHOUSE_TEST_ENGINES")).unwrap().map(|entry| entry.unwrap().path());
        let newest = engines.filter(|path| path.to_string_lossy().contains("opentofu-1.11")).max().unwrap();
        let tofu = Self { folder: tempfile::tempdir().unwrap(), program: newest.join("bin/tofu") };
        let settings = format!(
            "provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n",
            variable("LOCKHOUSE_TEST_MIRROR")
        );
        tofu.write(&Files::from([(".tofurc".to_owned(), settings)]));
        for (path, _) in files.iter().filter(|(_, text)| text.contains("resource \"postgresql_")) {
            let beside = PathBuf::from(path).with_file_name("versions.tf");
            tofu.write(&Files::from([(beside.to_string_lossy().into_owned(), PROVIDER.to_owned())]));
        }
        tofu.write(files);
        tofu.run(&["init"]).unwrap();
        tofu
    }

    fn write(&self, files: &Files) {
        for (path, text) in files {
            let path = self.folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    fn run(&self, args: &[&str]) -> Result<Vec<u8>, String> {
        let mut command = Command::new(&self.program);
        command
            .args(args)
            .current_dir(self.folder.path())
            .envs(SERVER)
            .env("CHECKPOINT_DISABLE", "1")
            .env("TF_CLI_ARGS", "-no-color");
        let output = command.env("TF_CLI_CONFIG_FILE", self.folder.path().join(".tofurc")).output().unwrap();
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
        }
    }

    pub fn is_formatted(&self, files: &Files) -> bool {
        self.write(files);
        self.run(&["fmt", "-check", "-recursive"]).is_ok()
    }

    pub fn objects(&self, files: &Files) -> Result<Objects, String> {
        self.write(files);
        self.run(&["plan", "-input=false", "-out=plan"])?;
        let plan: Value = serde_json::from_slice(&self.run(&["show", "-json", "plan"])?).unwrap();
        let object = |it: &Value| {
            (it["address"].as_str().unwrap().to_owned(), (it["type"].clone(), it["change"]["after"].clone()))
        };
        Ok(plan["resource_changes"].as_array().into_iter().flatten().map(object).collect())
    }

    /// Returns the revision, and how many plans it took.
    pub fn fix(&self, code: &Files, real: &Objects, fixed: &[&str]) -> (Revision, usize) {
        let saved = self.objects(code).unwrap();
        let schemas = Schemas::parse(&self.run(&["providers", "schema", "-json"]).unwrap()).unwrap();
        let sources = Sources {
            files: code.clone(),
            fixed: fixed.iter().map(ToString::to_string).collect(),
            ..Sources::default()
        };
        let (mut fix, mut planned, mut plans) = (Fix::new(sources, schemas, Vec::new()), Ok(saved.clone()), 1);
        loop {
            let plan = planned.map(|planned| plan(&saved, real, &planned));
            let plan = plan.map_err(|summary| vec![Complaint { summary, ..Complaint::default() }]);
            let Some(draft) = fix.next(Verdict { plan, generated: String::new() }) else {
                return (fix.finish(), plans);
            };
            (planned, plans) = (self.objects(&code.clone().into_iter().chain(draft.files).collect()), plans + 1);
        }
    }
}

fn changes(from: &Objects, to: &Objects) -> Vec<Value> {
    let all: BTreeMap<_, _> = from.iter().chain(to).collect();
    let change = |(address, (kind, _)): (&String, &(Value, Value))| {
        let [before, after] = [from, to].map(|side| side.get(address).map(|(_, values)| values));
        let action = match (before, after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ if before == after => "no-op",
            _ => "update",
        };
        json!({ "address": address, "mode": "managed", "type": kind, "change": { "actions": [action], "before": before, "after": after } })
    };
    all.into_iter().map(change).collect()
}

fn plan(saved: &Objects, real: &Objects, planned: &Objects) -> Plan {
    let resources: Vec<_> =
        real.iter().map(|(address, (_, values))| json!({ "address": address, "values": values })).collect();
    let document = json!({
        "resource_changes": changes(real, planned),
        "resource_drift": changes(saved, real),
        "prior_state": { "values": { "root_module": { "resources": resources } } },
    });
    Plan::parse(document.to_string().as_bytes(), Arc::new(|_, text| text.contains("hunter2")), &Settled::new()).unwrap()
}
