//! Reading files, fixing them, and printing findings.

use lockhouse_mesh_rules::{LARGEST_FILE, fix, report};

use super::*;

const CLEAN: &str = "apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: api
  namespace: pay
spec:
  hosts: [api.pay.svc.cluster.local]
  http:
    - route:
        - destination:
            host: api.pay.svc.cluster.local
            subset: v2
";

#[test]
fn an_ordinary_file_reads_like_a_clean_one() {
    let indented = CLEAN.replace('\n', "\n    ");
    let json = "{\n\t\"apiVersion\": \"networking.istio.io/v1beta1\", \"kind\":\"VirtualService\",\n\t\"metadata\": {\"name\": \"api\", \"namespace\": \"pay\", \
        \"annotations\": {\"a\": \"\\ud83d\\ude00 {{ \\/\"}},\n\t\"spec\": {\"http\": [{\"route\": [{\"destination\": {\"host\": \"api.pay.svc.cluster.local\", \"subset\": \"v2\"}}]}]}\n}";
    let anchored = CLEAN.replace("[api.", "[&h api.").replace(
        "host: api.pay.svc.cluster.local\n            subset: v2",
        "<<: {host: *h, subset: v1}\n            subset: v2",
    );
    for text in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("# --- only a comment\n---\n---\n# another\n---\n{CLEAN}...\n---\n"),
        format!("kind: ConfigMap\ndata:\n  a: |\n    ---\n    {{{{ x }}}}\n    {indented}\n---\n{CLEAN}"),
        format!("apiVersion: v1\nkind: List\nitems:\n  - {indented}"),
        CLEAN.replace("networking.istio.io", "gateway.solo.io").replace("name: api", "name: other") + "---\n" + CLEAN,
        anchored,
        json.to_owned(),
    ] {
        let [found, clean] =
            [&text, CLEAN].map(|text| lint(text).into_iter().map(Finding::without_places).collect::<Vec<_>>());
        assert_eq!((found, clean.len()), (clean, 1), "{text}");
    }
    let wide: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Source::decode(String::new(), wide).unwrap().text(), CLEAN);
}

#[test]
fn what_cannot_be_read_is_named_with_its_line() {
    let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for (text, words) in [
        (CLEAN.replace("  http:", "  http: [x\n  tcp:"), "this is not valid YAML"),
        (CLEAN.replace("subset: v2", "subset: {{ .Values.subset }}"), "a.yaml:12: this is an unrendered template"),
        (CLEAN.replace("subset: v2", "subset: \"{{ .Values.subset }}\""), "a.yaml:12: this is an unrendered template"),
        (CLEAN.replace("namespace: pay", "namespace: ${NAMESPACE}"), "a.yaml:5: this is an unrendered template"),
        (format!("{{{{- if .Values.on }}}}\n{CLEAN}{{{{- end }}}}"), "a.yaml:1: this is an unrendered template"),
        (
            CLEAN.replace("  http:", "  {{- include \"routes\" . | nindent 2 }}\n  http:"),
            "a.yaml:8: this is an unrendered template",
        ),
        (CLEAN.replace("networking.istio.io/v1", "${API}"), "a.yaml:1: this is an unrendered template"),
        (CLEAN.replace("  - route:", "  - timeout: ${WAIT}\n      route:"), "this is an unrendered template"),
        (format!("a0: &a0 x\n{bomb}"), "a.yaml:7: the file's aliases stand for more"),
        ("a: &a [*a]".to_owned(), "inside what it stands for"),
        ("- ".repeat(5_000), "a.yaml:1: this is nested deeper"),
    ] {
        let said: Vec<_> = read(&text, &Policy::default()).unreadable.iter().map(ToString::to_string).collect();
        assert!(said.len() == 1 && said[0].contains(words), "{said:?} for {text:.300}");
    }
    for size in [0, LARGEST_FILE + 1] {
        assert!(Source::read(String::new(), std::io::repeat(b'#'), size).unwrap_err().message.contains("32 MiB"));
    }
    assert_eq!(Source::decode(String::new(), b"a: b\nc: \xff".to_vec()).unwrap_err().line, Some(2));
}

#[test]
fn a_finding_shows_its_line_in_each_format() {
    let found = lint(CLEAN);
    let text = report::text(&found);
    assert!(
        text.contains("  --> a.yaml:12:21\n   |\n12 |             subset: v2\n   |                     ^^\n"),
        "{text}"
    );
    assert!(
        report::github(&found, &[])
            .starts_with("::error file=a.yaml,line=12,title=missing-subset::VirtualService pay/api: ")
    );
    let result = &report::sarif(&found, &[])["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["locations"][0]["physicalLocation"]["region"]["startLine"]),
        (&"missing-subset".into(), &12.into())
    );

    let hostile = lint(&CLEAN.replace("v2", "\"x\\n::error::forged\""));
    assert_eq!(report::github(&hostile, &[]).lines().count(), 1);
    assert!(report::text(&hostile).lines().all(|line| !line.starts_with("::")));
}

#[test]
fn fixing_changes_only_short_names() {
    let text = |[a, b, c]: [&str; 3]| {
        format!(
            "\u{feff}# é\r\nkind: VirtualService\r\nmetadata: {{name: &n api, namespace: pay}}\r\nspec:\r\n  hosts: [{a}, '{b}', api.pay] # api\r\n  \
             tcp: [{{route: [{{destination: {{host: {c}}}}}]}}]\r\n---\r\nkind: DestinationRule\r\nmetadata: {{name: nowhere}}\r\nspec: {{host: api}}\r\n"
        )
    };
    let fixed = |text: &str| fix::short_names(&read(text, &Policy::default()).inventory).pop().map(|it| it.text);
    let full = ["api", "web", "db"].map(|name| format!("{name}.pay.svc.cluster.local"));
    let expected = text([&full[0], &full[1], &format!("\"{}\"", full[2])]);
    assert_eq!(fixed(&text(["*n", "web", "\"db\""])).as_ref(), Some(&expected));
    assert_eq!(fixed(&expected), None);
}
