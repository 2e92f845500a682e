//! `/providers?q=&page=`.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub is_configured: bool,
    /// The mirror's address.
    pub url: String,
    pub releases: Vec<Release>,
}

#[derive(Clone, Debug, Default)]
pub struct Release {
    /// `HOST/NAMESPACE/TYPE`.
    pub provider: String,
    pub version: String,
    pub platforms: Vec<String>,
}

const ADD: &str = "lockhouse provider add FILE.zip --from HOST/NAMESPACE";

pub fn render(shell: &Shell, model: &Model) -> String {
    let page = workflow::page(shell, "/providers");
    if !model.is_configured {
        let text = "Runs fetch providers from the public registries. For a site with no internet, an admin names a \
                    folder as `provider_mirror` under `[execution]`. Runs then install from it, and so can your machine.";
        return page.lead("A mirror lets a site with no internet run.").render(empty(
            "No provider mirror",
            text,
            nothing(),
            Some("tofu providers mirror FOLDER"),
        ));
    }
    let at = paging::Place::at("/providers", "in-the-mirror");
    let window = Listing::new(shell, &model.releases, "Address")
        .filter("provider", |it| [&it.provider])
        .sort("Name", |it| it.provider.rsplit('/').next())
        .at(&at);
    let row = |it: &Release| {
        let (host, name) = it.provider.split_once('/').unwrap_or(("", &it.provider));
        parts![parts![strong(name), detail(host)], code(&it.version), tags(&it.platforms, "None")]
    };
    let listed = match model.releases.is_empty() {
        true => empty("The mirror is empty", "An admin adds the zip file of each release.", nothing(), Some(ADD)),
        false => {
            let adding = shell.is_admin.then(|| command(ADD));
            parts![window.table(&["Provider", "Version", "Platforms"], row), adding].html()
        }
    };
    page.lead("Runs install providers from this mirror alone. Your own machine can use it too.")
        .render(parts![section("On your machine", setup(&model.url)), section("In the mirror", listed)])
}

fn setup(url: &str) -> Html {
    let Some(host) = url.strip_prefix("https://").and_then(|rest| rest.split('/').next()) else {
        let how = "Runs need nothing more. For other machines, an admin sets `[tls]`, or puts a proxy with TLS in front and sets `public_url`.";
        return notice(Tone::Info, "Engines use a network mirror only over HTTPS", paragraph(prose(how)));
    };
    let config = format!("provider_installation {{\n  network_mirror {{\n    url = \"{url}\"\n  }}\n}}");
    parts![
        paragraph(prose("Add this to `~/.terraformrc`, or to `~/.tofurc` if you have one:")),
        div("snippet", copyable(&config)),
        paragraph("Then give the engine a token for this server:"),
        command(&format!("tofu login {}", words::shell_word(host))),
    ]
    .html()
}
