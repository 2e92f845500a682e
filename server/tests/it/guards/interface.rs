//! Lists the public names of the API, the CLI and the configuration, so that a change to them shows in review. Programs are written
//! against these names: lines may be added to `interface.txt`, and must never be removed.

use std::{collections::BTreeSet, env, fs, path::Path};

use serde_json::Value;

use crate::harness::TestApp;

fn api_names(document: &Value, names: &mut BTreeSet<String>) {
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            assert!(operation["summary"].is_string(), "{method} {path} has no summary");
            let parameters = operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "query");
            let route = format!("route {} {path}", method.to_uppercase());
            names.extend(
                parameters.map(|it| format!("{route}?{}", it["name"].as_str().unwrap())).chain([route.clone()]),
            );
        }
    }
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        let parts = schema["allOf"].as_array().into_iter().flatten().chain([schema]);
        let fields = parts.filter_map(|part| part["properties"].as_object()).flat_map(|fields| fields.keys());
        names.extend(fields.map(|field| format!("field {name}.{field}")));
    }
}

fn cli_names(command: &clap::Command, line: &str, names: &mut BTreeSet<String>) {
    let line = format!("{line} {}", command.get_name());
    names.extend(command.get_arguments().filter_map(|flag| flag.get_long()).map(|flag| format!("{line} --{flag}")));
    command.get_subcommands().for_each(|below| cli_names(below, &line, names));
    names.insert(line);
}

#[tokio::test]
async fn public_names_are_listed_and_none_has_gone() {
    let (app, mut names) = (TestApp::start().await, BTreeSet::new());
    api_names(&app.anonymous().get("/api/v1/openapi.json").await.ok(), &mut names);
    cli_names(&lockhouse::cli::definition(), "command", &mut names);
    for table in super::config_keys::tables() {
        names.extend(table.keys.iter().map(|key| format!("setting {}.{}", table.path, key.name).replace(" .", " ")));
    }

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("server/tests/it/guards/interface.txt");
    let listed: BTreeSet<_> = fs::read_to_string(&file).unwrap().lines().map(str::to_owned).collect();
    let gone: Vec<_> = listed.difference(&names).collect();
    assert!(gone.is_empty(), "programs may rely on these: {gone:#?}");
    if env::var_os("LOCKHOUSE_LIST_NEW_NAMES").is_some() {
        return fs::write(file, names.iter().flat_map(|name| [name, "\n"]).collect::<String>()).unwrap();
    }
    let new: Vec<_> = names.difference(&listed).collect();
    assert!(new.is_empty(), "run this test with LOCKHOUSE_LIST_NEW_NAMES=1 to list: {new:#?}");
}
