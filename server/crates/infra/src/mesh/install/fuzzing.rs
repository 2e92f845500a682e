//! Opens this folder's private parsers to `fuzz/`, and to nothing else.

use lockhouse_domain::Result;
use lockhouse_execution::ModuleFile;

use super::file::InstallFile;

/// The paths that `istio.toml` hands to the tools.
pub fn install_paths(files: &[ModuleFile]) -> Result<Vec<String>> {
    let Some(file) = InstallFile::among(files)? else { return Ok(Vec::new()) };
    let local = file.charts.iter().filter(|it| !it.is_remote()).map(|it| &it.chart);
    Ok(file.operator.iter().chain(local).chain(file.charts.iter().flat_map(|it| &it.values)).cloned().collect())
}
