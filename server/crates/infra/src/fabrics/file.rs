//! A fabric's file.

use std::collections::{BTreeMap, HashMap};

use lockhouse_domain::{
    EngineKind, Error, Period, Result, ServiceId, WorkspaceName, check_label,
    text::{self, quoted},
};
use lockhouse_execution::{VariableKind, check_branch, check_repository_url, check_version, clean_directory};
use lockhouse_kernel::{TomlFile, catalogue::environments};
use serde::Deserialize;
use serde_json::Value;

use super::{Definition, Setting, model::workspace_name};

pub const LARGEST_FILE: usize = 1 << 20;
const MOST_MEMBERS: usize = 3_000;
/// Over all members, each of which gets its own copy of the fabric's.
const MOST_SETTINGS: usize = 50_000;
const MOST_SETTING_BYTES: usize = 32 << 20;
/// The code reads it as `var.fabric`, to keep two fabrics' resources apart.
const NAME_VARIABLE: &str = "TF_VAR_fabric";

type Values = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    environment: Option<String>,
    ttl: Option<Period>,
    grace: Option<Period>,
    #[serde(default)]
    variables: Values,
    #[serde(default)]
    env: Values,
    #[serde(default)]
    sensitive: Vec<String>,
    members: Vec<WrittenMember>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenMember {
    name: String,
    service: ServiceId,
    repo: String,
    branch: Option<String>,
    dir: Option<String>,
    engine: Option<EngineKind>,
    engine_version: Option<String>,
    pool: Option<String>,
    #[serde(default)]
    after: Vec<String>,
    #[serde(default)]
    variables: Values,
    #[serde(default)]
    env: Values,
    #[serde(default)]
    sensitive: Vec<String>,
}

pub(super) struct File {
    pub environment: String,
    pub ttl: Option<Period>,
    pub grace: Option<Period>,
    pub members: Vec<Entry>,
    /// Each variable once, with its key in the file.
    pub written_settings: Vec<(String, Setting)>,
}

pub(super) struct Entry {
    pub name: String,
    pub service: ServiceId,
    /// Positions in the file.
    pub after: Vec<usize>,
    pub definition: Definition,
}

/// Makes an error into one about a key of the member at `index`.
pub(super) fn at(index: usize, key: &str) -> impl Fn(Error) -> Error {
    let field = format!("members[{index}].{key}");
    move |error| error.field(field.clone())
}

impl Definition {
    /// Each member of a file, with the positions of those that it follows. It is for `fuzz/`.
    #[doc(hidden)]
    pub fn all_in(text: &str, fabric: &WorkspaceName) -> Result<Vec<(Self, Vec<usize>)>> {
        let file = File::parse(&TomlFile::new("fabric.toml", text), fabric)?;
        Ok(file.members.into_iter().map(|member| (member.definition, member.after)).collect())
    }
}

impl File {
    pub fn parse(toml: &TomlFile, fabric: &WorkspaceName) -> Result<Self> {
        Self::checked(toml.parse()?, fabric).map_err(|error| toml.locate(error))
    }

    fn checked(written: Written, fabric: &WorkspaceName) -> Result<Self> {
        if !(1..=MOST_MEMBERS).contains(&written.members.len()) {
            return Err(Error::invalid("members", format!("a fabric has 1 to {MOST_MEMBERS} members")));
        }
        if written.grace.is_some() && written.ttl.is_none() {
            return Err(Error::invalid("grace", "it is the time after the ttl, and there is no ttl"));
        }
        let positions = positions(&written.members, fabric)?;
        let mut written_settings = settings("", &written.variables, &written.env)?;
        let named = Setting::new(NAME_VARIABLE, VariableKind::Env, &fabric.as_str().into());
        let shared: Vec<_> = named.into_iter().chain(written_settings.iter().map(|(_, it)| it.clone())).collect();
        let (mut members, mut count, mut bytes) = (Vec::new(), 0, 0);
        for (index, member) in written.members.iter().enumerate() {
            let own = settings(&format!("members[{index}]."), &member.variables, &member.env)?;
            let all = shared.iter().chain(own.iter().map(|(_, it)| it));
            let merged: BTreeMap<_, _> = all.map(|it| ((it.kind, &it.key), it.clone())).collect();
            let mut merged: Vec<_> = merged.into_values().collect();
            (count, bytes) = (count + merged.len(), bytes + merged.iter().map(Setting::size).sum::<usize>());
            if count > MOST_SETTINGS || bytes > MOST_SETTING_BYTES {
                let limit = format!("the members of a fabric hold at most {MOST_SETTINGS} variables, of 32 MiB in all");
                return Err(Error::invalid("variables", limit).hint("put shared ones in a variable set"));
            }
            check_marked(&member.sensitive, merged.iter()).map_err(at(index, "sensitive"))?;
            for setting in &mut merged {
                setting.sensitive = written.sensitive.contains(&setting.key) || member.sensitive.contains(&setting.key);
            }
            let position = |name: &String| {
                let found = positions.get(name.as_str()).copied();
                found.ok_or_else(|| Error::invalid("after", format!("there is no member {}", quoted(name))))
            };
            members.push(Entry {
                name: member.name.clone(),
                service: member.service.clone(),
                after: member.after.iter().map(position).collect::<Result<_>>().map_err(at(index, "after"))?,
                definition: definition(index, member, merged)?,
            });
            written_settings.extend(own);
        }
        check_marked(&written.sensitive, written_settings.iter().map(|(_, it)| it))?;
        let environment = written.environment.unwrap_or_else(|| environments::DEFAULT.to_owned());
        Ok(Self { environment, ttl: written.ttl, grace: written.grace, members, written_settings })
    }
}

fn positions<'a>(members: &'a [WrittenMember], fabric: &WorkspaceName) -> Result<HashMap<&'a str, usize>> {
    let mut folded = HashMap::new();
    for (index, WrittenMember { name, .. }) in members.iter().enumerate() {
        let refuse = |why: String| Err(at(index, "name")(Error::invalid("name", why)));
        check_label("name", name).map_err(at(index, "name"))?;
        if workspace_name(fabric, name).is_err() {
            return refuse(format!("its workspace, {fabric}-{name}, would have a name of more than 63 characters"));
        }
        if let Some(earlier) = folded.insert(name.to_lowercase(), name) {
            return refuse(format!("there is already a member named {earlier}"));
        }
    }
    Ok(members.iter().enumerate().map(|(index, member)| (member.name.as_str(), index)).collect())
}

fn definition(index: usize, member: &WrittenMember, settings: Vec<Setting>) -> Result<Definition> {
    member.branch.as_deref().map(check_branch).transpose().map_err(at(index, "branch"))?;
    let version = member.engine_version.as_deref().map(check_version).transpose();
    let definition = Definition {
        address: text::line("repo", &member.repo, 2_000).map_err(at(index, "repo"))?,
        branch: member.branch.clone(),
        dir: clean_directory(member.dir.as_deref().unwrap_or(".")).map_err(at(index, "dir"))?,
        engine: member.engine,
        engine_version: version.map_err(at(index, "engine_version"))?,
        pool: member.pool.clone(),
        settings,
    };
    member.pool.iter().try_for_each(|pool| check_label("pool", pool)).map_err(at(index, "pool"))?;
    check_repository_url(&definition.repo()).map_err(at(index, "repo"))?;
    Ok(definition)
}

fn settings(table: &str, variables: &Values, env: &Values) -> Result<Vec<(String, Setting)>> {
    let mut found = Vec::new();
    for (kind, name, values, rule) in [
        (VariableKind::Terraform, "variables", variables, "Terraform has no such value; put it in quotes"),
        (VariableKind::Env, "env", env, "an environment variable is text, a number or a boolean"),
    ] {
        for (key, value) in values {
            let field = format!("{table}{name}.{}", text::shortened(key, 128));
            let setting = Setting::new(key, kind, value).ok_or_else(|| Error::invalid(&field, rule))?;
            found.push((field, setting));
        }
    }
    Ok(found)
}

/// A misspelled name would leave a secret in plain sight.
fn check_marked<'a>(marked: &[String], settings: impl Iterator<Item = &'a Setting> + Clone) -> Result<()> {
    match marked.iter().find(|key| settings.clone().all(|setting| setting.key != **key)) {
        Some(key) => Err(Error::invalid("sensitive", format!("there is no variable {}", quoted(key)))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMBER: &str = "[[members]]\nname = 'a'\nservice = 's'\nrepo = 'https://git.example.com/a.git'\n";

    fn parse(text: &str) -> Result<File> {
        File::parse(&TomlFile::new("site.toml", text), &"site".parse().unwrap())
    }

    #[test]
    fn an_error_names_the_line_and_the_key() {
        for (text, wanted) in [
            (format!("{MEMBER}after = ['b']"), "line 5: members[0].after: there is no member \"b\""),
            (format!("{MEMBER}{}", MEMBER.replace("'a'", "'A'")), "line 6: members[1].name: there is already"),
            (format!("{MEMBER}dir = '../x'"), "line 5: members[0].dir: the folder"),
            (format!("{MEMBER}aftre = []"), "line 5: members[0].aftre: unknown key"),
            (format!("{MEMBER}sensitive = ['pasword']"), "line 5: members[0].sensitive: there is no variable"),
            (format!("{MEMBER}env = {{ A = [1] }}"), "line 5: members[0].env.A: an environment variable"),
            (format!("variables.day = 2030-01-01\n{MEMBER}"), "line 1: variables.day: Terraform has no such"),
            (format!("grace = '1h'\n{MEMBER}"), "line 1: grace: it is the time after the ttl"),
            (MEMBER.replace("'a'", &format!("'{}'", "a".repeat(60))), "line 2: members[0].name: its workspace"),
            ("members = []".to_owned(), "line 1: members: a fabric has 1 to 3000 members"),
        ] {
            let message = parse(&text).err().unwrap().message;
            assert!(message.contains(wanted), "{message}");
        }
    }

    #[test]
    fn a_members_variable_wins_and_text_stays_text() {
        let text =
            format!("sensitive = ['key']\n[variables]\nsize = 1\nkey = 'k'\n{MEMBER}variables.size = ['${{x}}']");
        let settings = parse(&text).unwrap().members.remove(0).definition.settings;
        let shown: Vec<_> = settings.iter().map(|it| (it.key.as_str(), it.shown())).collect();
        assert_eq!(shown, [("key", None), ("size", Some(r#"["\u0024{x}"]"#)), (NAME_VARIABLE, Some("site"))]);
    }

    #[test]
    fn any_damage_to_a_file_is_read_or_refused() {
        let clean = format!("ttl = '1h'\n[variables]\nzones = [1, 2]\n{MEMBER}after = []\n");
        let ordinary = format!("\u{feff}# note\r\n{}", clean.replace('\n', "  \r\n"));
        assert!(parse(&ordinary).unwrap().members[0].definition == parse(&clean).unwrap().members[0].definition);
        let mut rng = fastrand::Rng::with_seed(14);
        for _ in 0..1_000 {
            let mut text: Vec<char> = clean.chars().collect();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..text.len());
                text[at] = rng.choice("[]'\"\n é.=#/".chars().collect::<Vec<_>>()).unwrap();
            }
            if let Err(error) = parse(&text.into_iter().collect::<String>()) {
                assert!(error.message.starts_with("site.toml"), "{error}");
            }
        }
    }
}
