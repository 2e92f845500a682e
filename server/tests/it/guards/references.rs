//! Writes the manual's references from the CLI's definition, the configuration's structs and the OpenAPI document.

use std::{collections::BTreeMap, env, fmt::Write, fs, path::Path};

use serde_json::Value;

use crate::harness::TestApp;

fn must_be_current(name: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(name);
    if env::var_os("LOCKHOUSE_WRITE_REFERENCES").is_some() {
        return fs::write(file, text).unwrap();
    }
    assert!(
        fs::read_to_string(file).unwrap() == text,
        "run this test with LOCKHOUSE_WRITE_REFERENCES=1 to update {name}"
    );
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|").replace('<', "&lt;")
}

fn argument_row(argument: &clap::Arg) -> String {
    let mut about = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let choices: Vec<_> = argument.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
        about.extend((!choices.is_empty()).then(|| format!(" [one of {}]", choices.join(", "))));
        about.extend(argument.get_default_values().first().map(|it| format!(" [default: `{}`]", it.display())));
    }
    about.extend(argument.get_env().map(|name| format!(" [or `{}`]", name.display())));
    format!("| `{argument}` | {} |\n", cell(&about))
}

fn describe(command: &clap::Command, page: &mut String) {
    let (name, about) = (command.get_bin_name().unwrap(), command.get_about().unwrap());
    let level = "#".repeat(name.split(' ').count().min(3));
    write!(page, "\n{level} {name}\n\n{about}.\n").unwrap();
    let own = command.get_arguments().filter(|it| !it.is_hide_set() && !it.is_global_set() && it.get_id() != "help");
    let rows: String = own.map(argument_row).collect();
    if !rows.is_empty() {
        write!(page, "\n| Argument | Meaning |\n| --- | --- |\n{rows}").unwrap();
    }
    if let Some((advice, examples)) =
        command.get_after_help().map(ToString::to_string).as_deref().and_then(|it| it.rsplit_once("Example"))
    {
        let lines: Vec<_> = examples.lines().skip(1).map(str::trim).collect();
        write!(page, "\n{advice}```sh\n{}\n```\n", lines.join("\n")).unwrap();
    }
    command.get_subcommands().for_each(|below| describe(below, page));
}

#[test]
fn the_reference_of_the_cli_is_current() {
    let mut root = lockhouse::cli::definition().disable_help_subcommand(true);
    root.build();
    let mut page = "# Commands\n\nGenerated from `lockhouse --help`. Every command also takes `--json`. \
                    [CLI and API](../cli.md) has the conventions.\n"
        .to_owned();
    root.get_subcommands().for_each(|command| describe(command, &mut page));
    must_be_current("cli.md", &page);
}

#[test]
fn the_reference_of_the_configuration_is_current() {
    let mut page = "# Configuration keys\n\nGenerated from the server's source. [Configuration](../configuration.md) says how the \
                    file is read, and which guide explains each table.\n"
        .to_owned();
    for table in super::config_keys::tables() {
        let (open, close) = if table.is_list { ("[[", "]]") } else { ("[", "]") };
        if !table.path.is_empty() {
            write!(page, "\n## `{open}{}{close}`\n\n{}\n", table.path, table.about).unwrap();
        }
        page.push_str("\n| Key | Holds | Default | Meaning |\n| --- | --- | --- | --- |\n");
        for key in table.keys {
            writeln!(page, "| `{}` | {} | {} | {} |", key.name, key.holds, key.default, cell(&key.about)).unwrap();
        }
    }
    must_be_current("configuration.md", &page);
}

fn route_row(method: &str, path: &str, operation: &Value) -> String {
    let parameters = operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "query");
    let query: Vec<_> = parameters.map(|it| format!("`{}`", it["name"].as_str().unwrap())).collect();
    let summary = cell(operation["summary"].as_str().unwrap());
    format!("| `{} {path}` | {summary} | {} |\n", method.to_uppercase(), query.join(", "))
}

#[tokio::test]
async fn the_reference_of_the_api_is_current() {
    let app = TestApp::start().await;
    let (document, mut by_tag) =
        (app.anonymous().get("/api/v1/openapi.json").await.ok(), BTreeMap::<_, BTreeMap<_, _>>::new());
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let rows = by_tag.entry(operation["tags"][0].as_str().unwrap_or("other")).or_default();
            rows.insert((path, method), route_row(method, path, operation));
        }
    }
    let mut page = "# Routes\n\nGenerated from `/api/v1/openapi.json`, which also has the fields of each body. \
                    [CLI and API](../cli.md#the-api) has the conventions.\n"
        .to_owned();
    for (tag, rows) in by_tag {
        let rows: String = rows.into_values().collect();
        write!(page, "\n## {tag}\n\n| Route | What it does | Query |\n| --- | --- | --- |\n{rows}").unwrap();
    }
    must_be_current("api.md", &page);
}
