//! The catalogue of contracts, and the page of one.

use axum::response::{IntoResponse, Redirect};
use lockhouse_app::{
    Act, Form, Permit, Section,
    pages::contracts::{Holder, Summary, catalogue, contract as page},
};
use lockhouse_domain::{Error, Result};
use lockhouse_infra::contracts::{self, Address, ContractName, Detail, Listed};
use lockhouse_kernel::Ctx;

use crate::{Asked, Fields, PageResult, Param, Posted, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new()
        .page("/contracts", list)
        .page("/contracts/{contract}", show)
        .form("/contracts/{contract}/override", waive)
}

fn summary(Listed { contract, holders }: Listed) -> Summary {
    let holders = holders.into_iter().map(|it| Holder {
        is_behind: it.is_behind(&contract),
        workspace: it.workspace.to_string(),
        service: it.service.to_string(),
        version: it.version,
        since: it.taken_at.as_millis(),
        is_waking: it.is_waking,
        run: it.run_id.map(|run| run.to_string()),
    });
    Summary {
        holders: holders.collect(),
        name: contract.name,
        environment: contract.environment,
        fabric: contract.fabric,
        producer: contract.producer.to_string(),
        service: contract.service.to_string(),
        version: contract.version,
        updated_at: contract.updated_at.as_millis(),
        is_sensitive: contract.is_sensitive,
        deprecated: contract.deprecated,
        outside_locks: contract.outside_locks.0,
    }
}

async fn list(visitor: Visitor, Asked(query): Asked) -> PageResult {
    let contracts = contracts::list(&visitor.ctx, None, None).await?.into_iter().map(summary).collect();
    let model = catalogue::Model { contracts, place: query.get("in").to_owned() };
    visitor.show(Section::Infrastructure, catalogue::render, &model).await
}

fn address(name: ContractName, fields: &Fields) -> Address {
    let [environment, fabric] = ["environment", "fabric"].map(|key| fields.filled(key).map(str::to_owned));
    Address { name, environment, fabric }
}

async fn model(ctx: &Ctx, address: &Address, version: Option<i64>, form: Form) -> Result<page::Model> {
    let Detail { listed, shown, value, schema, history, mirror_problem } =
        contracts::get(ctx, address, version).await?;
    let history = history.into_iter().map(|it| page::Version {
        number: it.number,
        changes: it.changes.iter().map(ToString::to_string).collect(),
        run: it.run_id.to_string(),
        by: it.published_by,
        at: it.published_at.as_millis(),
    });
    let waiver = listed.contract.waiver.as_ref();
    Ok(page::Model {
        readers: listed.contract.allowed(),
        waiver: waiver.map(|it| Act { by: it.by.clone(), at: it.expires_at.as_millis(), comment: it.reason.clone() }),
        contract: summary(listed),
        shown,
        value: value.map(|value| format!("{value:#}")),
        schema: schema.map(|schema| format!("{schema:#}")),
        history: history.collect(),
        mirror_problem,
        may_override: if ctx.is_admin() {
            Permit::Allowed
        } else {
            Permit::Blocked("only an admin may override locks".to_owned())
        },
        form,
    })
}

async fn show(visitor: Visitor, Param(name): Param<ContractName>, Asked(query): Asked) -> PageResult {
    let version = query.filled("version").map(str::parse).transpose().map_err(|_| Error::not_found("that version"))?;
    let model = model(&visitor.ctx, &address(name, &query), version, Form::default()).await?;
    visitor.show(Section::Infrastructure, page::render, &model).await
}

async fn waive(visitor: Visitor, Param(name): Param<ContractName>, Posted(form): Posted) -> PageResult {
    let address = address(name, &form);
    match contracts::waive(&visitor.ctx, &address, form.get("reason")).await {
        Ok(contract) => Ok(Redirect::to(&contract.path()).into_response()),
        Err(error) => {
            let model = model(&visitor.ctx, &address, None, form.refused(&error)).await?;
            visitor.show_refused(&error, Section::Infrastructure, page::render, &model).await
        }
    }
}
