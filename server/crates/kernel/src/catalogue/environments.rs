//! Environments: a name with a class. `production` and `test` exist from the start.

use lockhouse_domain::{Error, Result, check_label, text::quoted, word_enum};

use crate::{Audit, Ctx, db::Conn, sql};

pub const DEFAULT: &str = "production";

word_enum! {
    pub enum Class {
        Production = "production",
        Test = "test",
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Environment {
    pub name: String,
    pub class: Class,
}

pub async fn list(ctx: &Ctx) -> Result<Vec<Environment>> {
    all(ctx.db()).await
}

async fn all<'a>(conn: impl Into<Conn<'a>>) -> Result<Vec<Environment>> {
    sql("SELECT name, class FROM environments ORDER BY name").all(conn).await
}

pub async fn get<'a>(conn: impl Into<Conn<'a>>, name: &str) -> Result<Environment> {
    let known = all(conn).await?;
    known.iter().find(|environment| environment.name == name).cloned().ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|environment| environment.name.as_str()).collect();
        Error::invalid(
            "environment",
            format!("{} is not an environment; there are: {}", quoted(name), names.join(", ")),
        )
    })
}

pub async fn add(ctx: &Ctx, name: &str, class: Class) -> Result<Environment> {
    ctx.authorize_admin("add environments")?;
    check_label("name", name)?;
    let mut tx = ctx.begin().await?;
    let insert = sql("INSERT INTO environments (name, class) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    if insert.bind(name).bind(class).execute(&mut tx).await? == 0 {
        return Err(Error::conflict(format!("there is already an environment named {name}")).field("name"));
    }
    tx.commit(Audit::new("environment.added", name).with("class", class)).await?;
    Ok(Environment { name: name.to_owned(), class })
}
