//! Who may read a contract, and who sees a sensitive one.

use super::*;

const SECRET: &str = "hush-in-a-contract-41c9";

#[tokio::test]
async fn a_sensitive_value_reaches_only_the_runs_of_its_readers() {
    let mut site = Site::start("").await;
    let code = "variable \"host\" {}\noutput \"foo_v1\" {\n  value = { host = var.host }\n  sensitive = true\n}";
    site.add("foo", "payments", code, FOO).await;
    site.ok(&format!("var set foo host {SECRET} --sensitive")).await;
    site.apply("foo").await;
    let careless = r#"
variable "upstream" {}
resource "terraform_data" "it" {
  input = var.upstream.foo_v1.host
  provisioner "local-exec" { command = "echo ${self.output}" }
}
output "got" { value = terraform_data.it.output }
"#;
    site.add("invoices", "billing", careless, &consume("foo_v1")).await;
    site.fails("plan invoices", &["billing may not read foo_v1, which is sensitive"]).await;

    site.edit("foo", &[("lockhouse.toml", &format!("{FOO}readers = ['billing']"))]);
    site.apply("foo").await;
    site.edit(
        "invoices",
        &[(
            "main.tf",
            &careless.replace("it.output }", "it.output\n}").replace("\"got\" {", "\"got\" {\n  sensitive = true\n"),
        )],
    );
    let run = text(&site.apply("invoices").await["id"]);
    assert_eq!(site.got("invoices").await, SECRET);

    let (admin, mut shown) = (site.app.admin(), String::new());
    for line in ["contract list", "contract show foo_v1", "audit list", &format!("run logs {run}")] {
        shown += &site.by(&admin, line).await.ok().stdout;
    }
    shown += &site.app.cli(&admin, &["output", "invoices"]).await.ok().stdout;
    let browser = admin.browser().await;
    for path in ["/contracts", "/contracts/foo_v1?version=1", &format!("/runs/{run}"), &format!("/runs/{run}/summary")]
    {
        shown += &browser.get(path).await.shows(200, "").text;
    }
    assert!(shown.contains("It is sensitive") && !shown.contains(SECRET), "{shown}");

    let searcher = site.app.user("searcher", &["search"]).await;
    assert_eq!(site.by(&searcher, "contract list").await.json(), json!([]));
    assert_eq!(searcher.get("/api/v1/contracts/foo_v1").await.status, 404);
    site.add("greedy", "search", READER, &(consume(".*") + "optional = true")).await;
    site.apply("greedy").await;
    assert_eq!(site.got("greedy").await, json!({}));
}
