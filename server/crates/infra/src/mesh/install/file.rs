//! `istio.toml`: the version of Istio, and either an `IstioOperator` file or Helm charts.

use lockhouse_domain::{Error, Result, check_label, text::quoted, toml_file::within};
use lockhouse_execution::{ModuleFile, check_version, clean_directory};
use lockhouse_kernel::TomlFile;
use serde::Deserialize;

const NAME: &str = "istio.toml";
const MOST_CHARTS: usize = 20;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InstallFile {
    pub version: String,
    pub operator: Option<String>,
    /// In the order in which they are installed.
    #[serde(default)]
    pub charts: Vec<Chart>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Chart {
    pub release: String,
    /// A name in `repository`, an `oci://` address, or a folder beside the file.
    pub chart: String,
    pub repository: Option<String>,
    /// By default, Istio's.
    pub version: Option<String>,
    #[serde(default = "istio_system")]
    pub namespace: String,
    #[serde(default)]
    pub values: Vec<String>,
}

fn istio_system() -> String {
    "istio-system".to_owned()
}

fn exact(version: &str) -> Result<String> {
    check_version(version)
        .map_err(|_| Error::invalid("version", format!("{} is not an exact version, such as 1.27.1", quoted(version))))
}

/// With `./` before it, no tool takes a path for a flag or for a chart's name.
fn settle_path(key: &str, path: &mut String, tail: &str, files: &[ModuleFile]) -> Result<()> {
    let clean = clean_directory(path).map_err(|_| Error::invalid(key, "must be a path inside this folder"))?;
    let wanted = format!("{clean}{tail}");
    if !files.iter().any(|file| file.path == wanted.trim_start_matches("./")) {
        return Err(Error::invalid(key, format!("there is no {} in this folder", quoted(&wanted))));
    }
    *path = format!("./{clean}");
    Ok(())
}

impl InstallFile {
    pub fn among(files: &[ModuleFile]) -> Result<Option<Self>> {
        let Some(found) = files.iter().find(|file| file.path == NAME) else { return Ok(None) };
        let text = String::from_utf8_lossy(&found.bytes);
        let file = TomlFile::new(NAME, &text);
        let mut read: Self = file.parse()?;
        read.settle(files).map_err(|error| file.locate(error))?;
        Ok(Some(read))
    }

    fn settle(&mut self, files: &[ModuleFile]) -> Result<()> {
        self.version = exact(&self.version)?;
        match (&mut self.operator, self.charts.len()) {
            (Some(path), 0) => return settle_path("operator", path, "", files),
            (None, 1..=MOST_CHARTS) => {}
            _ => {
                return Err(Error::invalid(
                    "operator",
                    format!("give either this, or from 1 to {MOST_CHARTS} [[charts]]"),
                ));
            }
        }
        for index in 0..self.charts.len() {
            let is_repeated = self.charts[..index].iter().any(|it| it.is_release_of(&self.charts[index]));
            let settled = match is_repeated {
                true => Err(Error::invalid("release", "is named twice for this namespace")),
                false => self.charts[index].settle(files),
            };
            settled.map_err(|error| within(&format!("charts[{index}]"), error))?;
        }
        Ok(())
    }
}

impl Chart {
    pub fn is_remote(&self) -> bool {
        self.repository.is_some() || self.chart.starts_with("oci://")
    }

    pub fn is_release_of(&self, other: &Self) -> bool {
        (&self.release, &self.namespace) == (&other.release, &other.namespace)
    }

    fn settle(&mut self, files: &[ModuleFile]) -> Result<()> {
        check_label("release", &self.release)?;
        check_label("namespace", &self.namespace)?;
        self.version.as_deref().map(exact).transpose()?;
        for (index, path) in self.values.iter_mut().enumerate() {
            settle_path(&format!("values[{index}]"), path, "", files)?;
        }
        match &self.repository {
            Some(url) if !(url.starts_with("https://") || url.starts_with("http://")) || url.contains('@') => {
                Err(Error::invalid("repository", "must be an https:// address with no user or password"))
            }
            Some(_) => check_label("chart", &self.chart),
            None if self.is_remote() => Ok(()),
            None => settle_path("chart", &mut self.chart, "/Chart.yaml", files),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_20_charts() {
        let read = |count: usize| {
            let chart = |n| format!("[[charts]]\nrelease = 'r{n}'\nchart = 'oci://charts.example.com/istiod'\n");
            let text = format!("version = '1.27.1'\n{}", (0..count).map(chart).collect::<String>());
            InstallFile::among(&[ModuleFile { path: NAME.to_owned(), is_executable: false, bytes: text.into() }])
        };
        assert_eq!(read(20).unwrap().unwrap().charts.len(), 20);
        assert!(read(21).unwrap_err().message.contains("from 1 to 20 [[charts]]"));
    }
}
