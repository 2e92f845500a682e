//! Finding the objects that a workflow can act on. Nothing here changes a cluster.

use http::Method;
use lockhouse_domain::{Error, Result, ServiceId, text::quoted};
use lockhouse_kernel::{
    Audit, Ctx, Permission,
    catalogue::{self, Namespace, ServiceSpec},
};
use serde_json::Value;

use super::{Facts, Inputs, WORKFLOWS, Workflow, workflow, workflows::Action};
use crate::{
    Access, Probe,
    cluster::{Answer, Cluster, says_absent},
    targets::Fault,
};

const MOST_LISTED: usize = 500;

/// The target and namespace can be left out where the service has only one that fits.
#[derive(Debug, Clone)]
pub struct Place {
    pub service: ServiceId,
    pub workflow: String,
    pub target: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Found {
    pub target: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub facts: Facts,
    /// The present value of each of the workflow's inputs.
    pub inputs: Inputs,
}

/// A place that the caller may operate in.
pub(super) struct Site<'a> {
    pub spec: ServiceSpec,
    pub workflow: &'static Workflow,
    pub cluster: &'a Cluster,
    pub namespace: String,
}

impl<'a> Site<'a> {
    pub async fn open(ctx: &Ctx, access: &'a Access, place: &Place) -> Result<Self> {
        let spec = catalogue::spec(ctx.db(), &place.service).await?;
        ctx.authorize(Permission::Operate, &spec.id)?;
        let Namespace { target, name } = place
            .within(&spec)
            .map_err(|error| ctx.refuse(error, Audit::new("operation.requested", &spec.id).service(&spec.id)))?;
        Ok(Self { workflow: workflow(&place.workflow)?, cluster: access.cluster(&target)?, namespace: name, spec })
    }

    /// `tail` follows the path of the workflow's objects in this namespace.
    pub async fn call(&self, method: Method, tail: &str, body: &Value) -> Result<Answer<Value>, Fault> {
        let Workflow { api_version, plural, .. } = self.workflow;
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("/{root}/{api_version}/namespaces/{}/{plural}{tail}", self.namespace));
        let request = request.header("content-type", content_type).body(if body.is_null() {
            Vec::new()
        } else {
            body.to_string().into()
        });
        let client = self.cluster.client().await?;
        self.cluster.call(client.request(request.map_err(|_| Fault::new("the object's name is not valid"))?)).await
    }

    pub async fn read(&self, name: &str) -> Result<Option<Value>, Fault> {
        match self.call(Method::GET, &format!("/{name}"), &Value::Null).await? {
            Ok(object) => Ok(Some(object)),
            Err(status) if says_absent(&status, name) => Ok(None),
            Err(status) => Err(self.cluster.refusal(&format!("show {name}"), &status)),
        }
    }

    pub async fn existing(&self, name: &str) -> Result<Value> {
        let is_valid = (1..=253).contains(&name.len())
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
        let found =
            if is_valid { self.read(name).await.map_err(|fault| Error::unavailable(fault.cause))? } else { None };
        found.ok_or_else(|| {
            let hint = format!(
                "see what there is: lockhouse operation find {} --service {}",
                self.workflow.name, self.spec.id
            );
            Error::not_found(format_args!("{} among the {} of {}", quoted(name), self.workflow.plural, self.namespace))
                .field("name")
                .hint(hint)
        })
    }

    pub fn found(&self, object: &Value) -> Found {
        let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
        let inputs = self
            .workflow
            .inputs
            .iter()
            .filter_map(|input| Some((input.name.to_owned(), object.pointer(input.present)?.as_i64()?)));
        Found {
            target: self.cluster.config.name.clone(),
            namespace: self.namespace.clone(),
            name: text("name"),
            uid: text("uid"),
            facts: (self.workflow.observe)(object),
            inputs: inputs.collect(),
        }
    }
}

impl Place {
    /// The one namespace of the service that this names.
    pub fn within(&self, spec: &ServiceSpec) -> Result<Namespace> {
        let all = &spec.operations.namespaces;
        let fits = |it: &&Namespace| {
            self.target.as_ref().is_none_or(|target| *target == it.target)
                && self.namespace.as_ref().is_none_or(|name| *name == it.name)
        };
        let choices = all.iter().map(|it| format!("{} on {}", it.name, it.target)).collect::<Vec<_>>().join(", ");
        match all.iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only.clone()),
            [] if all.is_empty() => Err(Error::forbidden(format!("{} has no namespace for operations", spec.id))
                .hint("an admin lists them under [operations] in its file")),
            [] => Err(Error::forbidden(format!("that is not a namespace of {}", spec.id))
                .field("namespace")
                .hint(format!("it has: {choices}"))),
            _ => Err(Error::invalid("namespace", format!("{} has several namespaces, so name one", spec.id))
                .hint(format!("it has: {choices}"))),
        }
    }
}

/// The first 500 objects, by name.
pub async fn find(ctx: &Ctx, access: &Access, place: &Place) -> Result<Vec<Found>> {
    let site = Site::open(ctx, access, place).await?;
    let answer = site.call(Method::GET, &format!("?limit={MOST_LISTED}"), &Value::Null).await;
    let page = answer.and_then(|answer| {
        answer.map_err(|status| site.cluster.refusal(&format!("list {}", site.workflow.plural), &status))
    });
    let page = page.map_err(|fault| Error::unavailable(fault.cause))?;
    Ok(page["items"].as_array().into_iter().flatten().map(|object| site.found(object)).collect())
}

pub async fn look_up(ctx: &Ctx, access: &Access, place: &Place, name: &str) -> Result<Found> {
    let site = Site::open(ctx, access, place).await?;
    Ok(site.found(&site.existing(name).await?))
}

/// Whether the cluster's account can do each workflow in each namespace that a service lists.
pub(crate) async fn probe(ctx: &Ctx, access: &Access, target: &str) -> Result<Vec<Probe>, Fault> {
    let namespaces = catalogue::list(ctx).await?.into_iter().flat_map(|service| service.spec.operations.namespaces);
    let mut probes = Vec::new();
    for namespace in namespaces.filter(|namespace| namespace.target == target).collect::<Vec<_>>() {
        for workflow in WORKFLOWS {
            let (cluster, group) =
                (access.cluster(target)?, workflow.api_version.rsplit_once('/').map_or("", |(group, _)| group));
            let (verb, subresource) = match workflow.action {
                Action::Evict => ("create", Some("eviction")),
                Action::Patch { subresource, .. } => ("patch", subresource),
            };
            let resource =
                subresource.map_or(workflow.plural.to_owned(), |below| format!("{}/{below}", workflow.plural));
            let reading = cluster.probe(&["get", "list"], group, workflow.plural, None, &namespace.name).await?;
            probes.push(if reading.problem.is_some() {
                reading
            } else {
                cluster.probe(&[verb], group, &resource, None, &namespace.name).await?
            });
        }
    }
    Ok(probes)
}
