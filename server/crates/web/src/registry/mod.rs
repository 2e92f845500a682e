//! The protocols by which engines fetch modules and providers.

pub mod modules;
mod providers;

use crate::Routes;

pub fn router() -> Routes {
    modules::for_people().merge(providers::router())
}
