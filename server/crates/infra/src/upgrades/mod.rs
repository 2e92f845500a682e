//! Takes workspaces to a newer engine, code and state, one at a time or in a campaign.

use lockhouse_kernel::jobs::Handlers;

use crate::Infra;

pub(crate) fn register(_: &Infra, _: &mut Handlers) {}
