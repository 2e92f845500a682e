//! Reads a configuration file, resolves its paths against its own folder, and checks what types cannot.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use lockhouse_domain::{Error, Result, check_label, text::quoted};

use super::{
    Config, Execution, Oidc,
    checks::{existing, private_url, secret_from_file, web_url},
};
use crate::{
    catalogue::BUILT_IN_TARGET,
    toml_file::{LARGEST, TomlFile, within},
};

type Settle = fn(&mut Config, &Path) -> Result<()>;

impl Config {
    pub fn load(file: &Path) -> Result<Self> {
        Self::load_with(file, Self::settle)
    }

    /// Leaves out all but the database, its key and its bucket, so that a missing certificate or secret does not stand in the way of a rescue.
    pub fn load_database(file: &Path) -> Result<Self> {
        let Self { database_url, master_key_file, kms, storage, .. } = Self::load_with(file, Self::settle_database)?;
        Ok(Self { database_url, master_key_file, kms, storage, ..Self::default() })
    }

    fn load_with(file: &Path, settle: Settle) -> Result<Self> {
        let name = file.display().to_string();
        let text = read_start(file).map_err(|cause| {
            Error::invalid("config", format!("cannot read {name}: {cause}")).hint("give --config a TOML file in UTF-8")
        })?;
        let file = std::path::absolute(file)?;
        let config = Self::parse_with(&name, &text, file.parent().unwrap_or(Path::new("/")), settle)?;
        Ok(Self { file: Some(file), ..config })
    }

    /// `name` is for messages; relative paths start at `folder`.
    pub fn parse(name: &str, text: &str, folder: &Path) -> Result<Self> {
        Self::parse_with(name, text, folder, Self::settle)
    }

    fn parse_with(name: &str, text: &str, folder: &Path, settle: Settle) -> Result<Self> {
        let file = TomlFile::new(name, text);
        let mut config: Self = file.parse()?;
        settle(&mut config, folder).map_err(|error| file.locate(error))?;
        Ok(config)
    }

    fn settle_database(&mut self, folder: &Path) -> Result<()> {
        secret_from_file("database_url", &mut self.database_url, &mut self.database_url_file, folder)?;
        if let Some(url) = &self.database_url
            && !["postgres://", "postgresql://"].iter().any(|scheme| url.expose().starts_with(scheme))
        {
            return Err(Error::invalid("database_url", "must start with postgres://; leave it out to use SQLite"));
        }
        self.master_key_file = self.master_key_file.take().map(|file| folder.join(file));
        self.kms.iter_mut().try_for_each(|kms| kms.settle(folder).map_err(|error| within("kms", error)))?;
        self.storage.iter_mut().try_for_each(|storage| storage.settle(folder).map_err(|error| within("storage", error)))
    }

    fn settle(&mut self, folder: &Path) -> Result<()> {
        self.settle_database(folder)?;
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
        if let Some(backups) = &mut self.backups {
            // A share that is away fails the backups, and does not keep the server down.
            backups.dir = folder.join(&backups.dir);
        }
        for (index, host) in self.registry.answer_for.iter().enumerate() {
            check_label(&format!("registry.answer_for[{index}]"), host)?;
        }
        self.execution.settle(folder)?;
        if let Some(oidc) = &mut self.oidc {
            oidc.settle(folder)?;
        }
        if let Some(pagerduty) = &mut self.pagerduty {
            secret_from_file("pagerduty.token", &mut pagerduty.token, &mut pagerduty.token_file, folder)?;
            pagerduty.token.as_ref().ok_or_else(|| Error::invalid("pagerduty.token", "is missing"))?;
            private_url("pagerduty.url", &pagerduty.url)?;
        }
        for (index, forge) in self.forges.iter_mut().enumerate() {
            forge.settle(folder).map_err(|error| within(&format!("forges[{index}]"), error))?;
        }
        let mut names = vec![BUILT_IN_TARGET.to_owned()];
        for (index, target) in self.targets.iter_mut().enumerate() {
            let settled = claim_name("target", &target.name, &mut names).and_then(|()| target.settle(folder));
            settled.map_err(|error| within(&format!("targets[{index}]"), error))?;
        }
        names.clear();
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let settled = claim_name("channel", &channel.name, &mut names).and_then(|()| channel.settle(folder));
            settled.map_err(|error| within(&format!("channels[{index}]"), error))?;
        }
        names.clear();
        for (index, mirror) in self.contract_mirrors.iter_mut().enumerate() {
            let settled = claim_name("mirror", &mirror.name, &mut names).and_then(|()| mirror.settle(folder));
            settled.map_err(|error| within(&format!("contract_mirrors[{index}]"), error))?;
        }
        names.clear();
        for (index, mesh) in self.meshes.iter_mut().enumerate() {
            let settled = claim_name("mesh", &mesh.name, &mut names).and_then(|()| mesh.settle(folder, &self.targets));
            settled.map_err(|error| within(&format!("meshes[{index}]"), error))?;
        }
        Ok(())
    }
}

/// Enough of the file to tell that it is too large, which may end within a character.
fn read_start(file: &Path) -> io::Result<String> {
    let (mut bytes, most) = (Vec::new(), LARGEST + 4);
    match File::open(file)?.take(most as u64).read_to_end(&mut bytes)? == most {
        true => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        false => io::read_to_string(&bytes[..]),
    }
}

fn claim_name(what: &str, name: &str, taken: &mut Vec<String>) -> Result<()> {
    check_label("name", name)?;
    if taken.iter().any(|other| other == name) {
        return Err(Error::invalid("name", format!("there is already a {what} named {}", quoted(name))));
    }
    taken.push(name.to_owned());
    Ok(())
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
        private_url("oidc.issuer", &self.issuer)?;
        if self.client_id.is_empty() {
            return Err(Error::invalid("oidc.client_id", "is empty"));
        }
        secret_from_file("oidc.client_secret", &mut self.client_secret, &mut self.client_secret_file, folder)
    }
}
