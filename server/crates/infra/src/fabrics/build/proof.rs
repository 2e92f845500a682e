//! Everything that is checked about a file before anything is created.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lockhouse_domain::{Error, ErrorKind, Result, ServiceId, WorkspaceId};
use lockhouse_kernel::{
    Audit, Ctx, Json, Permission, Scope, TomlFile,
    catalogue::{self, environments},
    sql,
};

use super::{Outline, Submission};
use crate::{
    Infra, contracts,
    fabrics::{
        Fabric, Member, Status,
        file::{File, at},
        lifetime,
        order::Order,
        rights,
        store::{self, Definitions},
        survey::{self, Earlier, Found},
        wiring,
    },
    variables,
    workspaces::{self, credential},
};

pub(super) struct Proof {
    /// As it is stored, or a new one that is not, with the lifetime that the file gives it.
    pub fabric: Fabric,
    pub file: File,
    pub found: Vec<Found>,
    pub order: Order,
    pub definitions: HashMap<String, Definitions>,
    members: BTreeMap<String, Member>,
}

/// Adds the file and the line to an error that is the file's fault.
pub(super) fn located(toml: &TomlFile, error: Error) -> Error {
    if error.kind == ErrorKind::Internal { error } else { toml.locate(error) }
}

impl Proof {
    pub async fn of(ctx: &Ctx, infra: &Infra, submission: &Submission<'_>) -> Result<Self> {
        let (name, toml) = (&submission.name, submission.toml());
        let refused = |error| ctx.refuse(error, Audit::new("permission.refused", name).with("permission", "manage"));
        let stored = store::find(ctx.db(), name.as_str()).await?;
        match &stored {
            Some(stored) => rights::check_steward(ctx, stored).map_err(refused)?,
            None if ctx.scope(Permission::Manage) == Scope::Only(Vec::new()) => {
                rights::check_any(ctx, Permission::Manage, &[]).map_err(refused)?;
            }
            None => {}
        }
        let file = File::parse(&toml, name)?;
        let services = Vec::from_iter(file.members.iter().map(|it| it.service.clone()).collect::<BTreeSet<_>>());
        rights::check_any(ctx, Permission::Manage, &services).map_err(refused)?;
        let fabric = match stored {
            Some(stored) => stored,
            None => new_fabric(ctx, submission, &file, services).await?,
        };
        lifetime::check_open(&fabric, ctx.now()).or_else(|error| match fabric.status {
            Status::Destroyed => Ok(()),
            _ => Err(error),
        })?;
        Self::of_file(ctx, infra, fabric, file).await.map_err(|error| located(&toml, error))
    }

    async fn of_file(ctx: &Ctx, infra: &Infra, mut fabric: Fabric, file: File) -> Result<Self> {
        let environment = environments::get(ctx.db(), &file.environment).await?;
        if environment.name != fabric.environment {
            let message = format!("{} is in {}, and a fabric cannot move", fabric.name, fabric.environment);
            return Err(Error::invalid("environment", message));
        }
        fabric.lifetime = lifetime::for_file(ctx, &fabric, &file, &environment)?.map(Json);
        let members = store::members(ctx.db(), &fabric.id).await?;
        let members: BTreeMap<_, _> = members.into_iter().map(|member| (member.name.clone(), member)).collect();
        let definitions = store::definitions(ctx.db().into(), ctx.kernel().vault(), &fabric.id, None).await?;
        check_places(ctx, &fabric, &file, &members).await?;
        check_variables(ctx, &file).await?;
        let earlier = earlier(ctx, &file, &members, &definitions).await?;
        let found = survey::read(infra, &file, earlier).await?;
        check_producers(ctx, &fabric, &file, &found).await?;
        let outside = contracts::names_in(ctx.db().into(), &file.environment).await?;
        let wire = move || {
            let manifests: Vec<_> = found.iter().map(|found| found.manifest.clone()).collect();
            wiring::order(&file, &manifests, &outside).map(|order| (file, found, order))
        };
        let (mut file, found, order) = tokio::task::spawn_blocking(wire).await.map_err(Error::internal)??;
        for entry in &mut file.members {
            definitions
                .get(&entry.name)
                .into_iter()
                .for_each(|earlier| entry.definition.keep_secrets_of(&earlier.wanted));
        }
        Ok(Self { fabric, file, found, order, definitions, members })
    }

    pub fn outline(&self, ctx: &Ctx) -> Outline {
        let mut outline = Outline::default();
        for ((entry, found), wave) in self.file.members.iter().zip(&self.found).zip(self.order.waves()) {
            outline.waves.resize(outline.waves.len().max(wave), Vec::new());
            outline.waves[wave - 1].push(entry.name.clone());
            let stands = self.members.get(&entry.name).is_some_and(|member| !self.fabric.destroys(member));
            let is_same = self.definitions.get(&entry.name).is_some_and(|it| it.wanted == entry.definition)
                && self.members.get(&entry.name).is_some_and(|it| it.service == entry.service);
            match (stands, is_same && !found.has_changed) {
                (true, true) => continue,
                (true, false) => outline.changed.push(entry.name.clone()),
                (false, _) => outline.added.push(entry.name.clone()),
            }
            outline.for_owners.extend((!ctx.can(Permission::Manage, &entry.service)).then(|| entry.name.clone()));
        }
        let kept: BTreeSet<&String> = self.file.members.iter().map(|entry| &entry.name).collect();
        let gone = self.members.values().filter(|member| !member.is_removed && !kept.contains(&member.name));
        outline.removed = gone.map(|member| member.name.clone()).collect();
        outline
    }
}

async fn new_fabric(ctx: &Ctx, submission: &Submission<'_>, file: &File, services: Vec<ServiceId>) -> Result<Fabric> {
    let name = submission.name.clone();
    if name.as_str() == "new" {
        return Err(Error::invalid("name", "\"new\" is reserved: choose another name"));
    }
    let namesake = sql("SELECT name FROM fabrics WHERE LOWER(name) = LOWER($1)").bind(&name);
    if let Some(taken) = namesake.column::<String>(ctx.db()).await?.pop() {
        return Err(Error::conflict(format!("there is already a fabric named {taken}")).field("name"));
    }
    Fabric::new(ctx, name, file.environment.clone(), services)
}

/// Each member's service exists and is the one it had, and its workspace's name is free.
async fn check_places(ctx: &Ctx, fabric: &Fabric, file: &File, members: &BTreeMap<String, Member>) -> Result<()> {
    let mut services = BTreeSet::new();
    for (index, entry) in file.members.iter().enumerate() {
        if services.insert(&entry.service) {
            catalogue::spec(ctx.db(), &entry.service).await.map_err(at(index, "service"))?;
        }
        let workspace = format!("{}-{}", fabric.name, entry.name);
        match members.get(&entry.name).filter(|member| member.has_workspace()) {
            Some(member) if member.service == entry.service => {}
            Some(member) => {
                let message =
                    format!("{workspace} belongs to {}, and a workspace cannot change its service", member.service);
                return Err(at(index, "service")(Error::conflict(message).hint("give the member another name")));
            }
            None => {
                let taken = sql("SELECT id FROM workspaces WHERE LOWER(name) = LOWER($1)").bind(&workspace);
                if taken.exists(ctx.db()).await? {
                    let error = Error::conflict(format!("there is already a workspace named {workspace}"));
                    return Err(at(index, "name")(error.hint("give the fabric or the member another name")));
                }
            }
        }
    }
    Ok(())
}

/// Its present producer could never let go of a contract while the readers wait for the new one.
async fn check_producers(ctx: &Ctx, fabric: &Fabric, file: &File, found: &[Found]) -> Result<()> {
    let locked = contracts::locked_in(ctx.db().into(), fabric.name.as_str()).await?;
    for (index, (entry, found)) in file.members.iter().zip(found).enumerate() {
        let own = format!("{}-{}", fabric.name, entry.name);
        for name in found.manifest.publish.iter().map(|publish| &publish.name) {
            if let Some(producer) = locked.get(name).filter(|producer| **producer != own) {
                let message =
                    format!("{} publishes the contract {name}, which others read from {producer}", entry.name);
                let hint = "keep the member's name, or publish under a new name and move the readers to it";
                return Err(at(index, "name")(Error::conflict(message).hint(hint)));
            }
        }
    }
    Ok(())
}

async fn check_variables(ctx: &Ctx, file: &File) -> Result<()> {
    let unborn = WorkspaceId::random();
    for (key, setting) in &file.written_settings {
        variables::check_for(ctx, &unborn, &[setting.variable()], true).await.map_err(|error| error.field(key))?;
    }
    let fullest = file.members.iter().enumerate().max_by_key(|(_, entry)| entry.definition.settings.len());
    if let Some((index, entry)) = fullest {
        let all: Vec<_> = entry.definition.settings.iter().map(|setting| setting.variable()).collect();
        variables::check_for(ctx, &unborn, &all, true).await.map_err(at(index, "variables"))?;
    }
    Ok(())
}

/// Also checks that the caller may name each repository that is new to its member.
async fn earlier(
    ctx: &Ctx,
    file: &File,
    members: &BTreeMap<String, Member>,
    definitions: &HashMap<String, Definitions>,
) -> Result<Vec<Earlier>> {
    let mut all = Vec::new();
    for (index, entry) in file.members.iter().enumerate() {
        let (wanted, repo) = (&entry.definition, entry.definition.repo());
        let known = members.get(&entry.name).zip(definitions.get(&entry.name));
        let Some((member, _)) = known.filter(|(_, earlier)| earlier.wanted.repo() == repo) else {
            credential::check_repository(ctx, &repo).map_err(at(index, "repo"))?;
            all.push(Earlier::default());
            continue;
        };
        let mut earlier = Earlier { commit: Some(member.commit.clone()), credential: None };
        if let Some(id) = &member.workspace_id {
            let workspace = workspaces::store::by_id(ctx.db(), id).await?;
            // Another service's credential reads only what that service has accepted.
            let is_accepted = (&workspace.branch, &workspace.dir) == (&wanted.branch, &wanted.dir);
            if workspace.repo == repo && (is_accepted || ctx.can(Permission::Manage, &member.service)) {
                earlier.credential = credential::of(ctx.kernel().vault(), &workspace)?;
            }
        }
        all.push(earlier);
    }
    Ok(all)
}
