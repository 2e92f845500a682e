//! What a `Workspace` asks for, and the checks that make it safe to write into code.

use std::collections::{BTreeMap, BTreeSet};

use lockhouse_domain::{check_label, sha256_hex, text::quoted};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    code::SENSITIVE_OUTPUTS,
    trouble::{Result, Trouble},
};

const LONGEST_WORKSPACE_NAME: usize = 63;
/// The status keeps two copies, and the whole resource must fit in etcd.
const LARGEST_SPEC: usize = 200 << 10;
/// A `module` block reads these itself, so no module has an input of such a name.
const META_ARGUMENTS: [&str; 10] =
    ["_", "count", "depends_on", "for_each", "lifecycle", "locals", "provider", "providers", "source", "version"];

/// Fields that the definition accepts so that they can be refused, since Kubernetes would drop them in silence.
type Unsupported = BTreeMap<String, Value>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub organization: String,
    pub environment: String,
    pub omit_namespace_prefix: bool,
    pub terraform_version: String,
    pub secrets_mount_path: String,
    pub run_on_value_change: bool,
    pub module: Module,
    pub variables: Vec<Variable>,
    pub outputs: Vec<Output>,
    #[serde(flatten)]
    pub unsupported: Unsupported,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Module {
    pub source: String,
    pub version: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Variable {
    pub key: String,
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_from: Option<ValueFrom>,
    pub hcl: bool,
    pub sensitive: bool,
    pub environment_variable: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ValueFrom {
    pub config_map_key_ref: KeyRef,
    #[serde(flatten)]
    unsupported: Unsupported,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeyRef {
    pub name: String,
    pub key: String,
    #[serde(flatten)]
    unsupported: Unsupported,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Output {
    pub key: String,
    pub module_output_name: String,
}

impl Variable {
    /// Its kind and key, which together name it in a workspace.
    pub fn id(&self) -> String {
        format!("{}/{}", self.kind(), self.key)
    }

    pub fn kind(&self) -> &'static str {
        if self.environment_variable { "env" } else { "terraform" }
    }

    pub fn is_inline(&self) -> bool {
        !self.sensitive && self.value_from.is_none()
    }

    pub fn is_confirm_destroy(&self) -> bool {
        self.environment_variable && self.key == "CONFIRM_DESTROY"
    }

    pub fn check(&self, place: &str) -> Result<()> {
        check_identifier(&format!("{place}.key"), &self.key)?;
        let refuse = |why: &str| Err(Trouble::invalid(format!("{place} ({}) {why}", self.key)));
        if !self.environment_variable && META_ARGUMENTS.contains(&self.key.as_str()) {
            return refuse("has a name that Terraform reserves, so no module takes it");
        }
        if self.environment_variable && self.hcl {
            return refuse("is an environment variable, which is never HCL");
        }
        let Some(from) = &self.value_from else { return Ok(()) };
        refuse_unsupported(&format!("{place}.valueFrom"), &from.unsupported)?;
        let reference = &from.config_map_key_ref;
        refuse_unsupported(&format!("{place}.valueFrom.configMapKeyRef"), &reference.unsupported)?;
        let is_name = reference.name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && reference.name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        match () {
            () if self.sensitive => {
                refuse("is sensitive, so its value is a file in secretsMountPath: remove valueFrom")
            }
            () if !self.value.is_empty() => refuse("has both value and valueFrom: remove one"),
            () if !is_name => refuse("needs the name of a ConfigMap in valueFrom.configMapKeyRef"),
            () => Ok(()),
        }
    }
}

impl Spec {
    pub fn check(&self) -> Result<()> {
        refuse_unsupported("spec", &self.unsupported)?;
        self.check_size()?;
        check_label("organization", &self.organization)
            .map_err(|error| Trouble::invalid(format!("spec.organization: {error}")))?;
        check_source(&self.module.source)?;
        check_literal("spec.module.version", &self.module.version)?;
        let mut seen = BTreeSet::new();
        for (index, variable) in self.variables.iter().enumerate() {
            variable.check(&format!("spec.variables[{index}]"))?;
            if !seen.insert(variable.id()) {
                return Err(Trouble::invalid(format!("spec.variables[{index}] repeats the key {}", variable.key)));
            }
        }
        let mut seen = BTreeSet::from([SENSITIVE_OUTPUTS]);
        for (index, Output { key, module_output_name }) in self.outputs.iter().enumerate() {
            check_identifier(&format!("spec.outputs[{index}].key"), key)?;
            check_identifier(&format!("spec.outputs[{index}].moduleOutputName"), module_output_name)?;
            if !seen.insert(key) {
                return Err(Trouble::invalid(format!("spec.outputs[{index}].key: {key} is taken; choose another")));
            }
        }
        Ok(())
    }

    pub fn check_size(&self) -> Result<()> {
        match json!(self).to_string().len() {
            0..=LARGEST_SPEC => Ok(()),
            _ => Err(Trouble::invalid("the spec, with its ConfigMap values, is larger than the limit of 200 KiB")),
        }
    }

    pub fn exact_terraform_version(&self) -> Option<&str> {
        Some(self.terraform_version.trim().trim_start_matches('v')).filter(|it| !matches!(*it, "" | "latest"))
    }

    /// A name that is too long keeps its start, and ends in a digest of the whole.
    pub fn workspace_name(&self, namespace: &str, name: &str) -> String {
        let whole = if self.omit_namespace_prefix { name.to_owned() } else { format!("{namespace}-{name}") };
        if whole.len() <= LONGEST_WORKSPACE_NAME {
            return whole;
        }
        let start: String = whole.chars().take(LONGEST_WORKSPACE_NAME - 9).collect();
        format!("{start}-{}", &sha256_hex(whole.as_bytes())[..8])
    }

    /// Covers all whose change starts a run, whatever the order of the lists. No sensitive value is in it.
    pub fn digest(&self, trigger: &str) -> String {
        let inputs = self.variables.iter().filter(|variable| !variable.is_confirm_destroy());
        let variables: BTreeMap<_, _> =
            inputs.map(|it| (it.id(), (it.hcl, it.sensitive, it.is_inline().then_some(&it.value)))).collect();
        let outputs: BTreeSet<_> = self.outputs.iter().map(|it| (&it.key, &it.module_output_name)).collect();
        let (Module { source, version }, engine) = (&self.module, self.exact_terraform_version());
        let all = json!([source, version, engine, self.environment, Vec::from_iter(variables), outputs, trigger]);
        sha256_hex(all.to_string().as_bytes())[..16].to_owned()
    }

    /// Also covers where the sensitive and ConfigMap values come from.
    pub fn digest_with_sources(&self) -> String {
        let inputs = self.variables.iter().filter(|variable| !variable.is_confirm_destroy());
        let sources: BTreeMap<_, _> = inputs.map(|it| (it.id(), &it.value_from)).collect();
        self.digest(&json!([self.secrets_mount_path, sources]).to_string())
    }
}

fn refuse_unsupported(place: &str, fields: &Unsupported) -> Result<()> {
    let blanks = [Value::Null, json!(false), json!(""), json!([]), json!({})];
    let used: Vec<_> =
        fields.iter().filter(|(_, value)| !blanks.contains(value)).map(|(name, _)| format!("{place}.{name}")).collect();
    if used.is_empty() {
        return Ok(());
    }
    Err(Trouble::new("Unsupported", format!("Lockhouse does not support {}: remove it", used.join(" or "))))
}

/// Such a word is a name in HCL, a key in a ConfigMap, and one file's name.
fn check_identifier(place: &str, text: &str) -> Result<()> {
    let is_valid = text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_valid {
        return Ok(());
    }
    // KEY=VALUE typed as the key must not put the value in the status.
    let shown = quoted(text.split_inclusive('=').next().unwrap_or_default());
    let rule = "start with a letter or \"_\", and use up to 128 letters, digits, \"_\" and \"-\"";
    Err(Trouble::invalid(format!("{place}: {shown} is not a valid name: {rule}")))
}

/// Between quotes in HCL, such a text means itself.
fn check_literal(place: &str, text: &str) -> Result<()> {
    if text.len() <= 2_000 && !text.contains(|c: char| c.is_control() || "\"\\{".contains(c)) {
        return Ok(());
    }
    Err(Trouble::invalid(format!("{place} must be one line of up to 2,000 bytes, with no quote, backslash or \"{{\"")))
}

fn check_source(source: &str) -> Result<()> {
    check_literal("spec.module.source", source)?;
    if source.trim().is_empty() {
        return Err(Trouble::invalid("spec.module.source is missing"));
    }
    // A prefix such as `git::` names the way to fetch what follows.
    let is_prefix = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric());
    let address = source.split_once("::").filter(|(word, _)| is_prefix(word)).map_or(source, |(_, address)| address);
    let is_local = |text: &str| {
        text.trim_start().starts_with(['.', '/', '~']) || text.trim_start().to_ascii_lowercase().starts_with("file:")
    };
    if is_local(source) || is_local(address) {
        return Err(Trouble::invalid("spec.module.source is a local path: name a registry module or a remote source"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(fields: Value) -> Spec {
        let mut all = json!({ "organization": "payments", "module": { "source": "a/b/c" } });
        all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        serde_json::from_value(all).unwrap()
    }

    fn variables(list: Value) -> Spec {
        spec(json!({ "variables": list }))
    }

    #[test]
    fn a_refusal_names_the_place() {
        let from = json!({ "configMapKeyRef": { "name": "a", "key": "b" } });
        let output = |key, name| spec(json!({ "outputs": [{ "key": key, "moduleOutputName": name }] }));
        for (spec, expected) in [
            (spec(json!({ "vcs": { "branch": "main" }, "sshKeyID": "k" })), "spec.sshKeyID or spec.vcs"),
            (spec(json!({ "organization": "a/b" })), "spec.organization"),
            (spec(json!({ "module": {} })), "source is missing"),
            (spec(json!({ "module": { "source": "a/b/c", "version": "${var.a}" } })), "spec.module.version"),
            (variables(json!([{ "key": "a" }, { "key": "../token" }])), "spec.variables[1].key"),
            (variables(json!([{ "key": "PASSWORD=hunter2" }])), "\"PASSWORD=\" is not"),
            (variables(json!([{ "key": "source" }])), "reserves"),
            (variables(json!([{ "key": "a" }, { "key": "a" }])), "[1] repeats"),
            (variables(json!([{ "key": "a", "hcl": true, "environmentVariable": true }])), "never HCL"),
            (variables(json!([{ "key": "a", "value": "1", "valueFrom": from }])), "both"),
            (variables(json!([{ "key": "a", "sensitive": true, "valueFrom": from }])), "remove valueFrom"),
            (variables(json!([{ "key": "a", "valueFrom": { "secretKeyRef": { "name": "a" } } }])), ".secretKeyRef"),
            (variables(json!([{ "key": "a", "valueFrom": { "configMapKeyRef": { "name": "../a" } } }])), "the name"),
            (output("a", "b\n}"), "spec.outputs[0].moduleOutputName"),
            (output(SENSITIVE_OUTPUTS, "b"), "is taken"),
        ] {
            let message = spec.check().expect_err(expected).message;
            assert!(message.contains(expected), "{message}");
        }
        assert_eq!(spec(json!({ "notifications": [], "agentPoolID": "" })).check(), Ok(()));
        assert_eq!(variables(json!([{ "key": "a" }, { "key": "a", "environmentVariable": true }])).check(), Ok(()));
    }

    #[test]
    fn a_source_is_never_on_the_servers_disk() {
        for local in ["./a", "../a", "/etc", " /etc", "~/a", "file:///a", "git::/a", "git::FILE:///a", "file::a"] {
            assert!(check_source(local).expect_err(local).message.contains("local path"));
        }
        for remote in ["a/b/c", "git::https://example.com/a.git//b?ref=v1", "git@example.com:a.git", "http://[::1]/a"] {
            assert_eq!(check_source(remote), Ok(()));
        }
    }

    #[test]
    fn long_names_stay_valid_and_apart() {
        let names =
            ["a", "b"].map(|end| Spec::default().workspace_name("preprod", &format!("{}{end}", "n".repeat(90))));
        assert!(names[0] != names[1] && names.iter().all(|name| check_label("name", name).is_ok()), "{names:?}");
        assert_eq!(Spec::default().workspace_name("preprod", "greetings"), "preprod-greetings");
        assert_eq!(spec(json!({ "omitNamespacePrefix": true })).workspace_name("preprod", "greetings"), "greetings");
    }

    #[test]
    fn another_source_is_an_edit_that_starts_no_run() {
        let from = |name: &str| {
            variables(json!([{ "key": "a", "valueFrom": { "configMapKeyRef": { "name": name, "key": "k" } } }]))
        };
        let folder = |path: &str| spec(json!({ "secretsMountPath": path }));
        for (old, new) in [(from("a"), from("b")), (folder("/a"), folder("/b"))] {
            assert_eq!(old.digest(""), new.digest(""));
            assert_ne!(old.digest_with_sources(), new.digest_with_sources());
        }
    }

    #[test]
    fn the_digest_moves_only_with_what_starts_a_run() {
        let (inline, secret) = (json!({ "key": "a", "value": "1" }), json!({ "key": "b", "sensitive": true }));
        let base = variables(json!([inline, secret])).digest("");
        let consent = json!({ "key": "CONFIRM_DESTROY", "value": "1", "environmentVariable": true });
        let with_value = json!({ "key": "b", "sensitive": true, "value": "hunter2" });
        for same in [json!([secret, inline]), json!([inline, with_value]), json!([inline, secret, consent])] {
            assert_eq!(variables(same).digest(""), base);
        }
        for other in [json!([inline]), json!([{ "key": "a", "value": "2" }, secret])] {
            assert_ne!(variables(other).digest(""), base);
        }
        assert_ne!(variables(json!([inline, secret])).digest("again"), base);
        assert_ne!(
            spec(json!({ "module": { "source": "a/b/c", "version": "2" } })).digest(""),
            spec(json!({})).digest("")
        );
    }

    #[test]
    fn a_name_is_cut_above_63_characters() {
        let name = |length: usize| Spec::default().workspace_name("a", &"n".repeat(length - 2));
        assert_eq!(name(63), format!("a-{}", "n".repeat(61)));
        assert!(name(64).len() == 63 && !name(64).ends_with('n'), "{}", name(64));
    }

    #[test]
    fn a_spec_has_200_kib() {
        let with = |size: usize| variables(json!([{ "key": "a", "value": "a".repeat(size) }]));
        let room = 200 * 1_024 - (json!(with(1)).to_string().len() - 1);
        assert_eq!(with(room).check(), Ok(()));
        assert!(with(room + 1).check().unwrap_err().message.contains("the limit of 200 KiB"));
    }
}
