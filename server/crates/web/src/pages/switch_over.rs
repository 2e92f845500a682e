//! The way from unmanaged to managed mode, and afterwards the accounts that are still local.

use lockhouse_app::{Form, Section, pages::switch_over as view};
use lockhouse_domain::Result;
use lockhouse_infra::switch_over;
use lockhouse_kernel::identity::managed::{self, Standing};

use crate::{PageResult, Posted, Routes, Visitor};

const PATH: &str = "/admin/switch-over";

pub fn router() -> Routes {
    Routes::new().page(PATH, show).form("/admin/switch-over/link", link)
}

async fn model(visitor: &Visitor, form: Form) -> Result<view::Model> {
    let found = switch_over::standing(&visitor.ctx, &visitor.app().infra).await?;
    let accounts = found.local_accounts.into_iter().map(|user| view::Account {
        standing: match Standing::of(&user, found.is_managed) {
            Standing::Emergency => view::Standing::Emergency,
            Standing::Waiting => view::Standing::Waiting(user.awaited_name.unwrap_or_default()),
            Standing::Local | Standing::Automation => view::Standing::Automation,
            Standing::Disabled => view::Standing::Disabled,
        },
        name: user.name.to_string(),
    });
    Ok(view::Model { accounts: accounts.collect(), draft: found.draft, form })
}

async fn show(visitor: Visitor) -> PageResult {
    visitor.show(Section::Admin, view::render, &model(&visitor, Form::default()).await?).await
}

async fn link(visitor: Visitor, Posted(form): Posted) -> PageResult {
    match async { managed::link(&visitor.ctx, &form.parse("name")?, &form.parse("identity")?).await }.await {
        Ok(user) => {
            visitor.done(PATH, format!("{} now waits for {}.", user.name, user.awaited_name.unwrap_or_default())).await
        }
        Err(error) => {
            let model = model(&visitor, form.refused(&error)).await?;
            visitor.show_refused(&error, Section::Admin, view::render, &model).await
        }
    }
}
