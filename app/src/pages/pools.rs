//! `/admin/pools`. A link adds `?edit=POOL`: fill `form` from that pool.
//!
//! - `POST /admin/pools {name, services, environments}` adds one, and `POST /admin/pools/POOL` changes one. The lists
//!   have commas between their names.
//! - `POST /admin/pools/POOL/delete`
//! - `POST /admin/pools/POOL/tokens`; answer it with this page and [`Model::new_token`].
//! - `POST /admin/pools/POOL/tokens/ID/revoke`
//! - `POST /admin/run-limits {service, most_runs}`

use crate::ui::*;
use crate::{Form, Shell};

#[derive(Clone, Default)]
pub struct Model {
    pub pools: Vec<Pool>,
    pub tokens: Vec<Token>,
    /// The pool and the secret of the token just made.
    pub new_token: Option<(String, String)>,
    /// The server's public address, for `LOCKHOUSE_URL`.
    pub url: String,
    /// The pool that `form` changes.
    pub editing: Option<String>,
    pub form: Form,
    pub services: Vec<String>,
    pub limits: Vec<(String, i64)>,
    /// For a service with no limit of its own.
    pub usual_limit: Option<u16>,
    pub limit_form: Form,
}

#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub name: String,
    pub is_default: bool,
    pub services: Vec<String>,
    pub environments: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Token {
    pub id: String,
    pub pool: String,
    pub created_by: String,
    pub created_at: i64,
    pub expires_at: i64,
}

fn path(pool: &str, tail: &str) -> String {
    format!("/admin/pools/{}{tail}", url::encode(pool))
}

pub fn render(shell: &Shell, model: &Model) -> String {
    let new_token = model.new_token.as_ref().map(|(pool, token)| {
        let [url, secret, pool] = [&model.url, token, pool].map(|text| words::shell_word(text));
        let start = format!("LOCKHOUSE_URL={url} LOCKHOUSE_TOKEN={secret} lockhouse worker --pool {pool}");
        let body = parts![copyable(token), paragraph("To start a worker with it:"), command(&start)];
        announce("status", notice(Tone::Ok, "Copy the token now. It is not shown again.", body))
    });
    let workers = classed_link("button small", "/queue#workers", "See the workers");
    super::admin::page(shell, "/admin/pools")
        .lead("A pool is a group of workers in one network. A workspace's runs go to its pool.")
        .errors(&model.form)
        .errors(&model.limit_form)
        .render(parts![
            new_token,
            section_with("Pools", workers, pools(shell, &model.pools)),
            section(if model.editing.is_some() { "Change a pool" } else { "Add a pool" }, form(shell, model)),
            section("Tokens", tokens(shell, &model.tokens)),
            section("Limits for services", limits(shell, model)),
        ])
}

fn pools(shell: &Shell, pools: &[Pool]) -> Html {
    let row = |pool: &Pool| {
        let small = |label| button(label).class("button small").about(&pool.name);
        let edit = format!("{}#change-a-pool", url::query("/admin/pools", &[("edit", &pool.name)]));
        let changes = (!pool.is_default).then(|| {
            parts![
                classed_link("button small", &edit, parts!["Change", span("unseen", parts![" ", &pool.name])]),
                small("Delete").posts_to(path(&pool.name, "/delete")),
            ]
        });
        parts![
            strong(&pool.name),
            tags(&pool.services, "All"),
            tags(&pool.environments, "All"),
            post_button(shell, &path(&pool.name, "/tokens"), buttons(parts![small("Make a token"), changes])),
        ]
    };
    Listing::new(shell, pools, "Name")
        .filter("pool or service", |it| [&it.name].into_iter().chain(&it.services))
        .at(&paging::Place::at("/admin/pools", "pools"))
        .table(&["Pool", "Services", "Environments", ""], row)
}

fn form(shell: &Shell, model: &Model) -> Html {
    let fields = Fields::new("pool", &model.form);
    let lists = side_by_side(parts![
        fields
            .text("services", "Services")
            .mono()
            .optional()
            .hint("Whose workspaces may use it, with commas between. Empty for all."),
        fields.text("environments", "Environments").mono().optional().hint("Likewise."),
    ]);
    match &model.editing {
        Some(name) => {
            let controls = parts![button(&format!("Save {name}")).primary(), link("/admin/pools", "Cancel")];
            post(shell, &path(name, ""), parts![lists, buttons(controls)])
        }
        None => {
            let name = fields.text("name", "Name").mono().required();
            post(shell, "/admin/pools", parts![name, lists, buttons(button("Add pool").primary())])
        }
    }
}

fn tokens(shell: &Shell, tokens: &[Token]) -> Html {
    if tokens.is_empty() {
        return none("There are none. A token lets a worker join its pool, and do nothing else.");
    }
    let row = |token: &Token| {
        let revoke = button("Revoke").class("button small").about(&token.id);
        parts![
            parts![strong(&token.pool), detail(code(&token.id))],
            parts![time::relative(shell.now, token.created_at), detail(&token.created_by)],
            match token.expires_at <= shell.now {
                true => status(Tone::Closed, "Expired"),
                false => time::relative(shell.now, token.expires_at),
            },
            post_button(shell, &path(&token.pool, &format!("/tokens/{}/revoke", url::encode(&token.id))), revoke),
        ]
    };
    Listing::with_parameters(parameters!("tokens"), shell, tokens, "Pool")
        .filter("pool, id or maker", |it| [&it.pool, &it.id, &it.created_by])
        .sort("First to expire", |it| it.expires_at)
        .at(&paging::Place::at("/admin/pools", "tokens"))
        .table(&["Pool", "Made", "Expires", ""], row)
}

fn limits(shell: &Shell, model: &Model) -> Html {
    let usual = match model.usual_limit {
        Some(most) => format!("may have {} at work", words::count(most.into(), "run")),
        None => "may use every free worker".to_owned(),
    };
    let row = |(service, most): &(String, i64)| parts![strong(service), most.to_string()];
    let window = Listing::with_parameters(parameters!("limits"), shell, &model.limits, "Service")
        .filter("service", |(service, _)| [service])
        .sort("Lowest limit", |(_, most)| most)
        .at(&paging::Place::at("/admin/pools", "limits-for-services"));
    let fields = Fields::new("limit", &model.limit_form);
    let controls = parts![
        fields.one_of("service", "Service", None, &model.services),
        fields.number("most_runs", "Runs at once").optional(),
        button("Set limit"),
    ];
    parts![
        paragraph(format!("A service with no limit of its own {usual}. An empty number removes a limit.")),
        (!model.limits.is_empty()).then(|| window.table(&["Service", "Runs at once"], row)),
        (!model.services.is_empty()).then(|| post(shell, "/admin/run-limits", div("filters", controls))),
    ]
    .html()
}
