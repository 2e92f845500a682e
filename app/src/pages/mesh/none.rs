//! `/mesh`, while the configuration has no mesh.

use crate::Shell;
use crate::ui::*;

#[derive(Clone, Debug, Default)]
pub struct Model {}

pub fn render(shell: &Shell, _: &Model) -> String {
    let text = "An admin adds one to the server's configuration, as below. Lockhouse then audits its VirtualServices and \
                DestinationRules, and can watch and upgrade it. The linter works now, with no server.";
    let example =
        listing("Example", "[[meshes]]\nname = \"prod\"\nservice = \"platform\"\nkubeconfig = \"mesh.kubeconfig\"");
    Page::new(shell, "Mesh")
        .lead("Guardrails for Istio: in pull requests, at admission, and in the cluster as it stands.")
        .render(empty("No mesh is connected", text, example, Some("lockhouse mesh lint manifests/")))
}
