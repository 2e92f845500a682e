//! Which service a namespace belongs to.

use std::collections::HashMap;

use lockhouse_domain::{Result, ServiceId};
use lockhouse_kernel::{Ctx, Kernel, catalogue, config::Mesh};

pub(super) struct Owners<'a> {
    mesh: &'a Mesh,
    by_namespace: HashMap<String, ServiceId>,
}

impl<'a> Owners<'a> {
    /// A service has the namespaces that its file names on the mesh's target, and the one that is called like it.
    pub async fn of(kernel: &Kernel, mesh: &'a Mesh) -> Result<Self> {
        let (services, mut by_namespace) = (catalogue::list(&Ctx::system(kernel, None)).await?, HashMap::new());
        let specs = || services.iter().map(|service| &service.spec);
        let is_here = |target: &String| mesh.target.as_ref() == Some(target);
        let operated = specs().flat_map(|spec| {
            spec.operations
                .namespaces
                .iter()
                .filter(move |it| is_here(&it.target))
                .map(move |it| (it.name.as_str(), spec))
        });
        let granted = specs().flat_map(|spec| {
            spec.access
                .roles
                .iter()
                .filter(move |it| is_here(&it.target))
                .filter_map(move |it| Some((it.scope.as_deref()?, spec)))
        });
        for (namespace, spec) in operated.chain(granted).chain(specs().map(|spec| (spec.id.as_str(), spec))) {
            by_namespace.entry(namespace.to_owned()).or_insert_with(|| spec.id.clone());
        }
        Ok(Self { mesh, by_namespace })
    }

    /// The mesh's own service has the rest.
    pub fn of_namespace(&self, namespace: &str) -> &ServiceId {
        self.by_namespace.get(namespace).unwrap_or(&self.mesh.service)
    }
}
