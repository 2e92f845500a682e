//! Installs an engine from its project's release layout.

use std::{
    error::Error,
    fs::{self, File, OpenOptions},
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use lockhouse_domain::EngineKind;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::{Engine, EngineSettings, discover::probe, platform};
use crate::{Failure, class};

const LARGEST_SUMS: u64 = 1 << 20;
const LARGEST_ARCHIVE: u64 = 512 << 20;
const LARGEST_BINARY: u64 = 1 << 30;

type Cause = Box<dyn Error + Send + Sync>;

pub(super) async fn install(settings: &EngineSettings, kind: EngineKind, version: &str) -> Result<Engine, Failure> {
    let release = match kind {
        EngineKind::Tofu => format!("{}/v{version}", settings.tofu_download_url.trim_end_matches('/')),
        EngineKind::Terraform => format!("{}/{version}", settings.terraform_download_url.trim_end_matches('/')),
    };
    fetch_and_install(&release, &settings.install_dir, kind, version).await.map_err(|cause| {
        let causes = std::iter::successors(Some(&*cause as &dyn Error), |cause| (*cause).source());
        Failure::new(
            class::ENGINE,
            format!(
                "{kind} {version} is not installed, and the download from {} failed: {}.",
                without_credentials(&release),
                causes.last().map(ToString::to_string).unwrap_or_default(),
            ),
            format!(
                "Check the version number. Otherwise ask an admin to put that {kind} on the server's PATH or in one of \
                 its engine_dirs, or to set a download address that the server can reach."
            ),
        )
    })
}

fn without_credentials(address: &str) -> String {
    let Ok(mut url) = url::Url::parse(address) else { return "the configured address".to_owned() };
    url.set_password(None).and(url.set_username("")).ok();
    url.into()
}

async fn fetch_and_install(release: &str, into: &Path, kind: EngineKind, version: &str) -> Result<Engine, Cause> {
    let client = reqwest::Client::builder()
        .https_only(release.starts_with("https:"))
        .connect_timeout(Duration::from_secs(10))
        .read_timeout(Duration::from_secs(60))
        .timeout(Duration::from_secs(30 * 60))
        .build()?;
    let (archive_name, mut sums) = (format!("{kind}_{version}_{}.zip", platform()), Vec::new());
    fetch(&client, release, &format!("{kind}_{version}_SHA256SUMS"), LARGEST_SUMS, &mut sums).await?;
    let expected = checksum_of(&String::from_utf8_lossy(&sums), &archive_name)
        .ok_or_else(|| format!("SHA256SUMS does not list {archive_name}"))?;

    fs::create_dir_all(into)?;
    let staging = tempfile::Builder::new().prefix(".download").tempdir_in(into)?;
    let (archive, binary) = (staging.path().join("archive"), staging.path().join(kind.as_str()));
    let mut file = tokio::fs::File::create(&archive).await?;
    if fetch(&client, release, &archive_name, LARGEST_ARCHIVE, &mut file).await? != expected {
        return Err(format!("the checksum of {archive_name} is not the one in SHA256SUMS").into());
    }
    let target = binary.clone();
    tokio::task::spawn_blocking(move || extract(&archive, kind.as_str(), &target)).await??;
    if !probe(&binary).await?.is_some_and(|engine| engine.kind == kind && engine.version == version) {
        return Err(format!("the program in {archive_name} is not {kind} {version}").into());
    }

    let folder = into.join(format!("{kind}-{version}"));
    fs::create_dir_all(&folder)?;
    let path = folder.canonicalize()?.join(kind.as_str());
    fs::rename(binary, &path)?;
    tracing::info!(%kind, version, "installed an engine");
    Ok(Engine { kind, version: version.to_owned(), path })
}

/// Returns the file's SHA-256.
async fn fetch(
    client: &reqwest::Client,
    release: &str,
    name: &str,
    limit: u64,
    into: &mut (impl AsyncWrite + Unpin),
) -> Result<String, Cause> {
    let mut response = client.get(format!("{release}/{name}")).send().await.map_err(reqwest::Error::without_url)?;
    if !response.status().is_success() {
        return Err(format!("the answer for {name} was {}", response.status()).into());
    }
    let (mut digest, mut size) = (Sha256::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        size += chunk.len() as u64;
        if size > limit {
            return Err(format!("{name} is larger than {} MB", limit >> 20).into());
        }
        digest.update(&chunk);
        into.write_all(&chunk).await?;
    }
    into.flush().await?;
    Ok(hex::encode(digest.finalize()))
}

fn checksum_of(sums: &str, name: &str) -> Option<String> {
    lockhouse_domain::text::without_bom(sums).lines().find_map(|line| {
        let (checksum, file) = line.trim().split_once(char::is_whitespace)?;
        (file.trim_start_matches([' ', '*']) == name).then(|| checksum.to_ascii_lowercase())
    })
}

fn extract(archive: &Path, name: &str, target: &Path) -> Result<(), Cause> {
    let mut archive = zip::ZipArchive::new(File::open(archive)?)?;
    let entry = archive.by_name(name).map_err(|_| format!("the archive holds no file named {name}"))?;
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o755).open(target)?;
    if io::copy(&mut entry.take(LARGEST_BINARY), &mut file)? == LARGEST_BINARY {
        return Err(format!("{name} is larger than 1 GB").into());
    }
    Ok(file.sync_all()?)
}
