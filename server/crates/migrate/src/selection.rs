//! Which of the organization's workspaces are copied.

use globset::{GlobBuilder, GlobMatcher};
use lockhouse_api::Result;
use lockhouse_domain::{Error, ErrorKind, text::quoted};

use crate::source::{Organization, Source, documents::Original};

/// A workspace must meet each part that is given.
pub struct Selection {
    /// Names or globs, of which one must match.
    pub names: Vec<String>,
    /// `name` or `key=value`. It must have them all.
    pub tags: Vec<String>,
    pub project: Option<String>,
}

impl Selection {
    pub(crate) async fn among<'a>(&self, source: &Source, organization: &'a Organization) -> Result<Vec<&'a Original>> {
        let globs = self.names.iter().map(|name| glob(name, organization)).collect::<Result<Vec<_>>>()?;
        let mut chosen = Vec::new();
        for workspace in &organization.workspaces {
            let is_named = globs.is_empty() || globs.iter().any(|glob| glob.is_match(&workspace.attributes.name));
            let is_in_project = self.project.as_ref().is_none_or(|wanted| {
                organization.project_of(workspace).is_some_and(|project| project.eq_ignore_ascii_case(wanted))
            });
            if is_named && is_in_project && (self.tags.is_empty() || self.is_met_by(&source.tags(workspace).await?)) {
                chosen.push(workspace);
            }
        }
        if chosen.is_empty() { Err(no_match(organization, "what was asked for").into()) } else { Ok(chosen) }
    }

    fn is_met_by(&self, tags: &[String]) -> bool {
        let has_key = |tag: &str, wanted: &str| tag.split_once('=').is_some_and(|(key, _)| key == wanted);
        self.tags.iter().all(|wanted| tags.iter().any(|tag| tag == wanted || has_key(tag, wanted)))
    }
}

/// One that matches nothing is refused, so that a typing mistake leaves no workspace behind.
fn glob(pattern: &str, organization: &Organization) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).case_insensitive(true).build().map_err(|cause| {
        Error::invalid("workspace", format!("{} is not a name or a pattern: {}", quoted(pattern), cause.kind()))
    })?;
    let glob = glob.compile_matcher();
    match organization.workspaces.iter().any(|workspace| glob.is_match(&workspace.attributes.name)) {
        true => Ok(glob),
        false => Err(no_match(organization, &quoted(pattern)).into()),
    }
}

fn no_match(organization: &Organization, wanted: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("no workspace of {} matches {wanted}", quoted(&organization.name)))
        .hint("check the spelling, and that the token may read the workspace")
}
