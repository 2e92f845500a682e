//! What the kernel promises of either database.

use lockhouse_kernel::{db::Conn, sql};

use crate::harness::TestApp;

#[tokio::test]
async fn a_snapshot_misses_what_is_written_after_its_first_read_and_holds_up_no_writer() {
    let app = TestApp::start().await;
    let services = async |conn: Conn<'_>| sql("SELECT COUNT(*) FROM services").scalar::<i64>(conn).await.unwrap();
    let mut snapshot = app.kernel().db().snapshot().await.unwrap();
    let before = services((&mut snapshot).into()).await;
    app.service("id = 'payments'\nowners = ['group:payments']").await;
    assert_eq!(services((&mut snapshot).into()).await, before);
    assert_eq!(services(app.kernel().db().into()).await, before + 1);
}
