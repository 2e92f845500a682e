//! Bringing objects that exist already under a workspace's code.

use lockhouse_domain::{
    Error, Result, WorkspaceName,
    text::{self, quoted, without_bom},
};
use lockhouse_execution::{
    ManagedObject,
    rewrite::{Imported, Wanted, split_address},
};
use lockhouse_kernel::{Ctx, Json, Permission, Tx, sql};

use super::{Content, Kind, Proposal, Request, asking, store};
use crate::{
    runs::{self, Cause, NewRun, Options, Run},
    state,
    workspaces::{self, Workspace},
};

pub const MOST_OBJECTS: usize = 200;

/// One object on each line: an id, or an address or a name and then an id. `kind` completes all but an address.
pub fn parse_list(kind: Option<&str>, list: &str) -> Result<Vec<Wanted>> {
    let mut all: Vec<Wanted> = Vec::new();
    let lines = without_bom(list).lines().map(str::trim).enumerate();
    for (index, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let line = line.split_once(" # ").map_or(line, |(entry, _)| entry.trim_end());
        if all.len() == MOST_OBJECTS {
            return Err(too_many());
        }
        let cut =
            |signs: &[char]| line.split_once(signs).map(|(first, id)| (first, id.trim_start_matches([' ', '\t', ','])));
        let addressed =
            cut(&[' ', '\t', ',']).filter(|(first, _)| split_address(first).is_some_and(|(own, _)| own.contains('_')));
        let named =
            cut(&[' ', '\t']).filter(|(name, _)| split_address(&format!("a.{name}")).is_some_and(|it| it.1.is_some()));
        let (address, id) = match (addressed, kind, named) {
            (Some((address, id)), ..) => (address.to_owned(), id),
            (None, Some(kind), Some((name, id))) => (format!("{kind}.{name}"), id),
            (None, Some(kind), None) => {
                let stem = format!("{kind}.{}", name_for(line));
                let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}_{n}")));
                (names.find(|name| all.iter().all(|it| it.address != *name)).unwrap_or_default(), line)
            }
            (None, None, _) => {
                let message = format!("line {} has no address before its id: {}", index + 1, quoted(line));
                return Err(Error::invalid("objects", message)
                    .hint("choose a type, or write it like: aws_s3_bucket.logs my-bucket"));
            }
        };
        all.push(Wanted { address, id: id.to_owned() });
    }
    Ok(all)
}

fn name_for(id: &str) -> String {
    let tail = id.rsplit(['/', ':']).find(|part| !part.is_empty()).unwrap_or_default().to_lowercase();
    let words: Vec<&str> =
        tail.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6).collect();
    let name = words.join("_");
    if name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("imported_{name}").trim_end_matches('_').to_owned()
    }
}

fn too_many() -> Error {
    Error::invalid("objects", format!("one import takes at most {MOST_OBJECTS} objects")).hint("split the list")
}

fn check(wanted: &mut [Wanted]) -> Result<()> {
    match wanted.len() {
        0 => return Err(Error::invalid("objects", "name at least one object to import")),
        count if count > MOST_OBJECTS => return Err(too_many()),
        _ => {}
    }
    for index in 0..wanted.len() {
        let (earlier, [Wanted { address, id }, ..]) = wanted.split_at_mut(index) else { break };
        let Some((kind, _)) = split_address(address).filter(|_| address.len() <= 500) else {
            return Err(Error::invalid("objects", format!("{} is not a resource's address", quoted(address)))
                .hint("write it like aws_s3_bucket.logs"));
        };
        *id = text::line("id", id, 2_048)
            .map_err(|error| Error::invalid("objects", format!("{address}: the {error}")))?;
        let is_twin = |it: &&Wanted| {
            it.address == *address || (it.id == *id && split_address(&it.address).is_some_and(|it| it.0 == kind))
        };
        if let Some(twin) = earlier.iter().find(is_twin) {
            let what = if twin.address == *address { address } else { id };
            return Err(Error::invalid("objects", format!("{} is in the list twice", quoted(what))));
        }
    }
    Ok(())
}

pub async fn create(ctx: &Ctx, name: &WorkspaceName, mut request: Request) -> Result<Proposal> {
    let workspace = workspaces::authorized(ctx, ctx.db(), name, Permission::Plan).await?;
    check(&mut request.imports)?;
    request.may_set_variables = ctx.can(Permission::Manage, &workspace.service);
    let version = workspace.engine_version.as_deref().unwrap_or_default();
    if version.starts_with("0.") || (0..5).any(|minor| version.starts_with(&format!("1.{minor}."))) {
        return Err(Error::conflict(format!("{name} runs version {version}, and importing takes 1.5 or later")));
    }
    let is_meant = |object: &ManagedObject, is_own: bool| {
        request.imports.iter().any(|it| {
            // Two accounts can use one name. Where there is an ARN, the plan will tell.
            let is_same = object.arn.as_ref() == Some(&it.id)
                || (object.id.as_ref() == Some(&it.id) && (is_own || object.arn.is_none()));
            (is_own && object.address == it.address) || (is_same && is_of_kind(&it.address, object))
        })
    };
    refuse(ctx, &workspace, request.is_distinct, is_meant).await?;
    let mut tx = ctx.begin().await?;
    let proposal = asking::start(&mut tx, &workspace, Kind::Import, request, None).await?;
    tx.commit_bookkeeping().await?;
    Ok(proposal)
}

fn is_of_kind(address: &str, object: &ManagedObject) -> bool {
    split_address(address).is_some_and(|(kind, _)| kind == object.kind)
}

/// Looks again, now that the providers have said what the objects are called.
pub(super) async fn refuse_managed(
    ctx: &Ctx,
    workspace: &Workspace,
    proposal: &Proposal,
    content: &Content,
) -> Result<()> {
    let imported = &content.revision.imported;
    let is_meant = |object: &ManagedObject, _: bool| {
        let mut of_its_kind = imported.iter().filter(|it| is_of_kind(&it.address, object));
        of_its_kind.any(|it| {
            if it.arn.is_some() && object.arn.is_some() {
                it.arn == object.arn
            } else {
                it.id.is_some() && it.id == object.id
            }
        })
    };
    if imported.is_empty() {
        return Ok(());
    }
    let open =
        store::select_where().push_bind(" kind = 'import' AND status = 'open' AND proposal.id <> ", &proposal.id);
    for other in store::all(ctx, ctx.db(), open.push_bind(" AND w.id = ", &workspace.id)).await? {
        let as_object = |it: &Imported| {
            let kind = split_address(&it.address).map_or("", |(kind, _)| kind).to_owned();
            ManagedObject { address: it.address.clone(), kind, id: it.id.clone(), arn: it.arn.clone() }
        };
        let mut objects = other.content.iter().flat_map(|it| &it.revision.imported).map(as_object);
        if let Some(object) = objects.find(|object| is_meant(object, true)) {
            return Err(Error::conflict(format!("{} imports the same object, as {}", other.id, object.address))
                .hint("Merge or close that one."));
        }
    }
    refuse(ctx, workspace, proposal.request.is_distinct, is_meant).await
}

async fn refuse(
    ctx: &Ctx,
    own: &Workspace,
    is_distinct: bool,
    is_meant: impl Fn(&ManagedObject, bool) -> bool,
) -> Result<()> {
    let others = sql("SELECT * FROM workspaces WHERE id <> $1").bind(&own.id);
    let others: Vec<Workspace> = others.all(ctx.db()).await?;
    for workspace in [own].into_iter().chain(&others) {
        let Some(version) = state::store::current(ctx.db(), &workspace.id).await?.filter(|it| it.resource_count > 0)
        else {
            continue;
        };
        let objects = state::objects(ctx.kernel(), &version).await?;
        let is_own = workspace.id == own.id;
        // No two objects have one ARN, whatever the author says.
        let mut comparable = objects.iter().filter(|object| is_own || !is_distinct || object.arn.is_some());
        let Some(object) = comparable.find(|object| is_meant(object, is_own)) else { continue };
        let may_know = workspace.service == own.service
            || (ctx.person().is_some() && ctx.can(Permission::Read, &workspace.service));
        let message = match may_know {
            true => format!(
                "{} already manages {} ({})",
                workspace.name,
                object.address,
                quoted(object.id.as_deref().unwrap_or_default())
            ),
            false => format!("a workspace of another service already manages that {}", object.kind),
        };
        let hint = match is_own {
            true => "Import another object under another address. To rename this one, use a moved block.",
            false if object.arn.is_some() => "Two workspaces would undo each other's changes.",
            false => {
                "Two workspaces would undo each other's changes. If yours is another object with the same id, say so with --distinct."
            }
        };
        return Err(Error::conflict(message).hint(hint));
    }
    Ok(())
}

/// The resource types of the workspace's providers, as last listed.
pub async fn types(ctx: &Ctx, name: &WorkspaceName) -> Result<Vec<String>> {
    let query =
        sql("SELECT names FROM resource_types WHERE workspace_id = $1").bind(workspaces::get(ctx, name).await?.id);
    Ok(query.optional::<(Json<Vec<String>>,)>(ctx.db()).await?.map(|(names,)| names.0).unwrap_or_default())
}

pub async fn list_types(ctx: &Ctx, name: &WorkspaceName) -> Result<Run> {
    let mut tx = ctx.begin().await?;
    let workspace = workspaces::store::by_name(&mut tx, name).await?;
    let options = Options { message: "List the providers' resource types".to_owned(), ..Options::default() };
    let run = runs::enqueue(&mut tx, &workspace, NewRun { plan_only: true, options }, Cause::ListTypes).await?;
    tx.commit_bookkeeping().await?;
    Ok(run)
}

pub(super) async fn keep_types(tx: &mut Tx, run: &Run, types: &[String]) -> Result<()> {
    if run.cause != Cause::ListTypes {
        return Ok(());
    }
    let query = sql(
        "INSERT INTO resource_types (workspace_id, names) VALUES ($1, $2) ON CONFLICT (workspace_id) DO UPDATE SET names = $2",
    );
    query.bind(&run.workspace_id).bind(Json(types)).execute(tx).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_takes_ids_names_and_addresses_in_any_spacing() {
        let list = "\u{feff}# buckets\r\nlogs.example.com\r\n\r\n  old \t b-1\r\narn:aws:s3:::Logs.example.com\naws_vpc.main, vpc-1\n42 # the answer\na,b";
        let found: Vec<_> =
            parse_list(Some("t_t"), list).unwrap().into_iter().map(|it| format!("{} {}", it.address, it.id)).collect();
        let wanted = [
            "t_t.logs_example_com logs.example.com",
            "t_t.old b-1",
            "t_t.logs_example_com_2 arn:aws:s3:::Logs.example.com",
            "aws_vpc.main vpc-1",
            "t_t.imported_42 42",
            "t_t.a_b a,b",
        ];
        assert_eq!(found, wanted);
        assert_eq!(
            parse_list(None, "a_b.c d\nalone").unwrap_err().message,
            "line 2 has no address before its id: \"alone\""
        );
    }

    #[test]
    fn any_list_is_refused_or_gives_addresses_that_are_safe_in_code() {
        let mut rng = fastrand::Rng::with_seed(4);
        let signs = ["a_b.", "c", " ", "\n", "[\"", "\"]", "${", "}", ",", "module.m.", "é", "\\", "0"];
        for _ in 0..3_000 {
            let list: String = (0..rng.usize(..14)).map(|_| signs[rng.usize(..signs.len())]).collect();
            let Ok(mut all) = parse_list(Some("a_b"), &list) else { continue };
            assert!(
                check(&mut all).is_err() || all.iter().all(|it| !it.address.contains(['$', '\\', '\n'])),
                "{list:?}"
            );
        }
    }
}
