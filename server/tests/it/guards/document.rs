//! The OpenAPI document allows what the server takes.

use crate::harness::TestApp;

#[tokio::test]
async fn a_body_is_required_only_if_a_field_is_and_a_limit_can_be_any_u32() {
    let document = TestApp::start().await.anonymous().get("/api/v1/openapi.json").await.ok();
    let paths = &document["paths"];
    assert_eq!(paths["/api/v1/issuer/rotate"]["post"]["requestBody"]["required"], false);
    assert_eq!(paths["/api/v1/users"]["post"]["requestBody"]["required"], true);
    assert_eq!(paths["/api/v1/workspaces/{workspace}/state/file"]["put"]["requestBody"]["required"], true);
    let parameters = paths.as_object().unwrap().values().filter_map(|path| path["get"]["parameters"].as_array());
    let limits: Vec<_> = parameters.flatten().filter(|it| it["name"] == "limit").collect();
    assert!(!limits.is_empty() && limits.iter().all(|it| it["schema"]["format"] == "int64"), "{limits:#?}");
}
