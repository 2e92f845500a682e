//! Keeps tower-sessions' records in the kernel's table, whose clock decides when they end.

use std::fmt;

use async_trait::async_trait;
use lockhouse_domain::{Error, Secret};
use lockhouse_kernel::{Kernel, identity::sessions};
use time::OffsetDateTime;
use tower_sessions::{
    SessionManagerLayer, SessionStore,
    cookie::SameSite,
    session::{Id, Record},
    session_store::{self, Result},
};

use super::cookies;
use crate::App;

pub fn session_layer(app: &App) -> SessionManagerLayer<Store> {
    SessionManagerLayer::new(Store(app.kernel.clone()))
        .with_name(cookies::SESSION.name(app))
        .with_same_site(SameSite::Lax)
        .with_secure(app.is_https())
}

#[derive(Clone)]
pub struct Store(pub(super) Kernel);

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Store")
    }
}

#[async_trait]
impl SessionStore for Store {
    async fn create(&self, record: &mut Record) -> Result<()> {
        while !sessions::create(&self.0, &secret(&record.id), &record.data).await.map_err(backend)? {
            record.id = Id::default();
        }
        Ok(())
    }

    async fn save(&self, record: &Record) -> Result<()> {
        sessions::save(&self.0, &secret(&record.id), &record.data).await.map_err(backend)
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let data = sessions::load(&self.0, &secret(id)).await.map_err(backend)?;
        Ok(data.map(|data| Record { id: *id, data, expiry_date: OffsetDateTime::now_utc() }))
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        sessions::delete(&self.0, &secret(id)).await.map_err(backend)
    }
}

fn secret(id: &Id) -> Secret {
    Secret::new(id.to_string())
}

fn backend(error: Error) -> session_store::Error {
    session_store::Error::Backend(error.message)
}
