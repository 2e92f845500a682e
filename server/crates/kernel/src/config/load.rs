//! Reads a configuration file, resolves its paths against its own folder, and checks what types cannot.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use lockhouse_domain::{
    Error, Result, Secret, check_label,
    text::{quoted, without_bom},
};
use url::{Host, Url};

use super::{Config, Execution, Oidc};
use crate::{
    catalogue::BUILT_IN_TARGET,
    toml_file::{LARGEST, TomlFile},
};

impl Config {
    pub fn load(file: &Path) -> Result<Self> {
        let name = file.display().to_string();
        let mut text = String::new();
        File::open(file).and_then(|file| file.take(LARGEST as u64 + 4).read_to_string(&mut text)).map_err(|cause| {
            Error::invalid("config", format!("cannot read {name}: {cause}")).hint("give --config a TOML file in UTF-8")
        })?;
        let file = std::path::absolute(file)?;
        let config = Self::parse(&name, &text, file.parent().unwrap_or(Path::new("/")))?;
        Ok(Self { file: Some(file), ..config })
    }

    /// `name` is for messages; relative paths start at `folder`.
    pub fn parse(name: &str, text: &str, folder: &Path) -> Result<Self> {
        let file = TomlFile::new(name, text);
        let mut config: Self = file.parse()?;
        config.settle(folder).map_err(|error| file.locate(error))?;
        Ok(config)
    }

    fn settle(&mut self, folder: &Path) -> Result<()> {
        secret_from_file("database_url", &mut self.database_url, &mut self.database_url_file, folder)?;
        if let Some(url) = &self.database_url
            && !["postgres://", "postgresql://"].iter().any(|scheme| url.expose().starts_with(scheme))
        {
            return Err(Error::invalid("database_url", "must start with postgres://; leave it out to use SQLite"));
        }
        if let Some(text) = &mut self.public_url {
            let url = web_url("public_url", text)?;
            if url.path() != "/" || url.query().is_some() {
                return Err(Error::invalid("public_url", "must have no path: Lockhouse needs a host name of its own"));
            }
            *text = url.origin().ascii_serialization();
        }
        if let Some(tls) = &mut self.tls {
            existing("tls.cert", &mut tls.cert, folder)?;
            existing("tls.key", &mut tls.key, folder)?;
        }
        self.execution.settle(folder)?;
        if let Some(oidc) = &mut self.oidc {
            oidc.settle(folder)?;
        }
        let mut names = vec![BUILT_IN_TARGET.to_owned()];
        for (index, target) in self.targets.iter_mut().enumerate() {
            let key = format!("targets[{index}].name");
            check_label(&key, &target.name)?;
            if names.contains(&target.name) {
                return Err(Error::invalid(key, format!("there is already a target named {}", quoted(&target.name))));
            }
            names.push(target.name.clone());
            if let Some(kubeconfig) = &mut target.kubeconfig {
                existing(&format!("targets[{index}].kubeconfig"), kubeconfig, folder)?;
            }
        }
        Ok(())
    }
}

impl Execution {
    fn settle(&mut self, folder: &Path) -> Result<()> {
        for (key, paths) in [("engine_dirs", &mut self.engine_dirs), ("readable_paths", &mut self.readable_paths)] {
            for (index, path) in paths.iter_mut().enumerate() {
                existing(&format!("execution.{key}[{index}]"), path, folder)?;
            }
        }
        if let Some(mirror) = &mut self.provider_mirror {
            existing("execution.provider_mirror", mirror, folder)?;
        }
        self.work_dir = self.work_dir.take().map(|dir| folder.join(dir));
        for (key, url) in [("tofu", &self.tofu_download_url), ("terraform", &self.terraform_download_url)] {
            if let Some(url) = url {
                web_url(&format!("execution.{key}_download_url"), url)?;
            }
        }
        Ok(())
    }
}

impl Oidc {
    fn settle(&mut self, folder: &Path) -> Result<()> {
        let issuer = web_url("oidc.issuer", &self.issuer)?;
        let loopback = match issuer.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        if issuer.scheme() != "https" && !loopback {
            return Err(Error::invalid("oidc.issuer", "must use https, unless it is on this machine"));
        }
        if self.client_id.is_empty() {
            return Err(Error::invalid("oidc.client_id", "is empty"));
        }
        secret_from_file("oidc.client_secret", &mut self.client_secret, &mut self.client_secret_file, folder)
    }
}

fn web_url(key: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::invalid(key, "must be a URL that starts with https:// or http://"))
}

fn existing(key: &str, path: &mut PathBuf, folder: &Path) -> Result<()> {
    *path = folder.join(&*path);
    fs::metadata(&*path)
        .map(drop)
        .map_err(|cause| Error::invalid(key, format!("cannot read {}: {cause}", path.display())))
}

fn secret_from_file(key: &str, value: &mut Option<Secret>, file: &mut Option<PathBuf>, folder: &Path) -> Result<()> {
    let Some(path) = file else { return Ok(()) };
    let file_key = format!("{key}_file");
    if value.is_some() {
        return Err(Error::invalid(file_key, format!("give either this or {key}, not both")));
    }
    *path = folder.join(&*path);
    let text = fs::read_to_string(&*path).map(Secret::new);
    let text = text.map_err(|cause| Error::invalid(file_key, format!("cannot read {}: {cause}", path.display())))?;
    *value = Some(Secret::new(without_bom(text.expose()).trim()));
    Ok(())
}
