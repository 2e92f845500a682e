//! `/workspaces/WS/state/versions?before=`.

use crate::ui::*;
use crate::{Form, Paging, Shell, StateVersion, WorkspaceHead};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub head: WorkspaceHead,
    /// Newest first.
    pub versions: Vec<StateVersion>,
    pub paging: Paging,
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let name = &model.head.name;
    let rows = model.versions.iter().map(|version| {
        parts![
            parts![
                row_link(&state::version_url(name, version.number, ""), format!("Version {}", version.number)),
                " ",
                state::standing(version)
            ],
            version.serial.to_string(),
            state::writer(version),
            time::relative(shell.now, version.created_at),
            words::number(version.resources),
            words::size(version.size),
        ]
    });
    let listed = if model.versions.is_empty() {
        let cli = workspace::cli("apply", &model.head, "");
        empty("No versions here", "Each apply, push and rollback adds one.", nothing(), Some(&cli))
    } else {
        table(&["Version", "Serial", "Written by", "When", "Resources", "Size"], rows)
    };
    workspace::subpage(shell, &model.head, "State versions")
        .under("State", &url::workspace(name, "/state"))
        .lead("Every write is kept. Open a version to read it or to roll back to it.")
        .render(parts![
            compare(model),
            listed,
            paging::by_cursor(&url::workspace(name, "/state/versions"), &[], &model.paging)
        ])
}

fn compare(model: &Model) -> Option<Html> {
    let numbers: Vec<_> = model.versions.iter().map(|version| version.number.to_string()).collect();
    let form = Form::default().with("from", numbers.get(1)?);
    let fields = Fields::new("compare", &form);
    let controls = parts![
        fields.select("from", "From version", options(None, &numbers)),
        fields.select("to", "To version", options(None, &numbers)),
        button("Compare"),
    ];
    Some(filters(&url::workspace(&model.head.name, "/state/diff"), controls))
}
