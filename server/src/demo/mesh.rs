//! A mesh that is audited from a folder of samples, since the demo has no cluster.

use std::{fs, path::Path};

use lockhouse_domain::Result;
use lockhouse_kernel::{Config, Kernel};

const FOLDER: &str = "mesh";

/// Unless the configuration has a mesh of its own.
pub fn configure(config: &mut Config, data_dir: &Path) -> Result<()> {
    if config.meshes.is_empty() {
        config.meshes = Config::parse("the demo", "[[meshes]]\nname = 'demo'\nservice = 'payments'", data_dir)?.meshes;
        config.meshes[0].manifests = Some(data_dir.join(FOLDER));
    }
    Ok(())
}

/// Once, so that people can edit the file and audit again.
pub fn create(kernel: &Kernel) -> Result<()> {
    let folder = kernel.data_dir().join(FOLDER);
    if !folder.exists() {
        fs::create_dir(&folder)?;
        fs::write(folder.join("routes.yaml"), include_str!("samples/mesh.yaml"))?;
    }
    Ok(())
}
