//! Looking an object up, and reviewing what will be done to it.

use axum::response::{IntoResponse, Redirect};
use lockhouse_access::operations::{self, Detail, Found, Inputs, NewOperation, Place};
use lockhouse_app::{Form, OperationPlace, Section, pages::operation_new as view};
use lockhouse_domain::{Error, ErrorKind, Result};
use lockhouse_kernel::{Permission, catalogue};

use crate::{Asked, Fields, PageResult, Posted, Routes, Visitor};

pub fn router() -> Routes {
    Routes::new().page("/operations/new", show).form("/operations/new", send)
}

fn place(fields: &Fields) -> Result<Place> {
    let text = |name| fields.filled(name).map(str::to_owned);
    Ok(Place {
        service: fields.parse("service")?,
        workflow: fields.get("workflow").to_owned(),
        target: text("target"),
        namespace: text("namespace"),
    })
}

fn object(found: Found) -> view::Object {
    view::Object { name: found.name, uid: found.uid, facts: found.facts }
}

async fn empty_model(visitor: &Visitor, place: &Place) -> Result<view::Model> {
    let spec = catalogue::get(&visitor.ctx, &place.service).await?.spec;
    visitor.ctx.authorize(Permission::Operate, &spec.id)?;
    let (workflow, namespace) = (operations::workflow(&place.workflow)?, place.within(&spec)?);
    Ok(view::Model {
        place: OperationPlace { service: spec.id.to_string(), target: namespace.target, namespace: namespace.name },
        workflow: super::workflow(workflow, &spec),
        inputs: workflow.inputs.iter().map(|input| (input.name, input.label.to_owned())).collect(),
        ..Default::default()
    })
}

async fn show(visitor: Visitor, Asked(query): Asked) -> PageResult {
    if query.filled("service").is_none() || query.filled("workflow").is_none() {
        return Ok(Redirect::to("/operations").into_response());
    }
    let (ctx, access, place) = (&visitor.ctx, &visitor.app().access, place(&query)?);
    let mut model = empty_model(&visitor, &place).await?;
    let mut refusal = None;
    if let Some(name) = query.filled("name") {
        match operations::look_up(ctx, access, &place, name).await {
            Ok(found) => {
                model.form =
                    found.inputs.iter().fold(Form::default(), |form, (name, value)| form.with(name, value.to_string()));
                model.chosen = Some(object(found));
                return visitor.show(Section::Access, view::render, &model).await;
            }
            Err(error) if error.kind == ErrorKind::NotFound => refusal = Some(Error { hint: None, ..error }),
            Err(error) => return Err(error.into()),
        }
    }
    model.objects = operations::find(ctx, access, &place).await?.into_iter().map(object).collect();
    match refusal {
        Some(error) => {
            visitor
                .show_refused(
                    &error,
                    Section::Access,
                    view::render,
                    &view::Model { form: query.refused(&error), ..model },
                )
                .await
        }
        None => visitor.show(Section::Access, view::render, &model).await,
    }
}

async fn send(visitor: Visitor, Posted(form): Posted) -> PageResult {
    let place = place(&form)?;
    let model = empty_model(&visitor, &place).await?;
    let error = match create(&visitor, &place, &model, &form).await {
        Ok(made) => return super::detail::await_result(&visitor, &made.operation.id).await,
        Err(error) => error,
    };
    // What was typed is shown again even if the object has gone, or the cluster is down.
    let unseen = view::Object { name: form.get("name").to_owned(), uid: form.get("uid").to_owned(), facts: Vec::new() };
    let chosen =
        operations::look_up(&visitor.ctx, &visitor.app().access, &place, form.get("name")).await.map_or(unseen, object);
    visitor
        .show_refused(
            &error,
            Section::Access,
            view::render,
            &view::Model { chosen: Some(chosen), form: form.refused(&error), ..model },
        )
        .await
}

async fn create(visitor: &Visitor, place: &Place, model: &view::Model, form: &Fields) -> Result<Detail> {
    let mut inputs = Inputs::new();
    for (name, label) in &model.inputs {
        inputs.insert(
            (*name).to_owned(),
            form.get(name)
                .trim()
                .parse()
                .map_err(|_| Error::invalid(*name, format!("{label} must be a whole number")))?,
        );
    }
    let (name, uid, reason) =
        (form.get("name").to_owned(), form.filled("uid").map(str::to_owned), form.get("reason").to_owned());
    operations::create(
        &visitor.ctx,
        &visitor.app().access,
        NewOperation { place: place.clone(), name, uid, inputs, reason },
    )
    .await
}
