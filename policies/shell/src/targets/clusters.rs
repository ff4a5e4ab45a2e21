//! The Kubernetes context that a command acts on.

use hookward_events::Os;

use super::tool::InvokedTool;
use super::{Surroundings, Switch, Switches, unquoted};

const VALUED: &str = "--context --kube-context --kubeconfig --cluster -n --namespace -o --output -l --selector -f \
                      --filename -s --server --user --token --as";
/// Subcommands that work on files here, and reach no cluster.
const LOCAL: &[&str] = &[
    "config",
    "completion",
    "kustomize",
    "help",
    "plugin",
    "version",
    "options",
    "krew",
    "ns",
    "template",
    "lint",
    "repo",
    "dependency",
    "dep",
    "package",
    "search",
    "show",
    "pull",
    "env",
    "registry",
];

pub(super) fn contexts(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    let is_client = matches!(
        tool.name,
        "kubectl"
            | "oc"
            | "kubecolor"
            | "helm"
            | "helmfile"
            | "k9s"
            | "stern"
            | "flux"
            | "istioctl"
            | "linkerd"
            | "velero"
            | "skaffold"
            | "kubectx"
    );
    if !is_client {
        return Vec::new();
    }
    // What follows `--` is a command for a container.
    let own_words = tool.words.split(|word| word == "--").next().unwrap_or_default();
    let arguments = InvokedTool { words: own_words, ..*tool }.arguments(VALUED);
    match (tool.name, &arguments.operands[..]) {
        ("kubectx", [name])
        | (
            _,
            ["ctx", name]
            | ["config", "use-context" | "use", name]
            | ["config", "set", "current-context", name],
        ) => {
            switches.insert(Switch::KubernetesContext, around.expanded(name));
            return Vec::new();
        }
        ("kubectx", _) | ("helm", ["create", ..]) | (_, ["ctx", ..]) => return Vec::new(),
        (_, [subcommand, ..]) if LOCAL.contains(subcommand) => return Vec::new(),
        _ => {}
    }
    let kubeconfig = arguments.value(&["--kubeconfig"]);
    let mut context = arguments.value(&["--context", "--kube-context"]).map(|name| around.expanded(name));
    if context.is_none() && tool.name.starts_with("helm") {
        context = around.variable("HELM_KUBECONTEXT");
    }
    if context.is_none() && kubeconfig.is_none() {
        context = switches.get(&Switch::KubernetesContext).cloned();
    }
    let mut names = Vec::from_iter(context.or_else(|| current_context(kubeconfig, around)));
    // EKS names a context by its cluster's ARN, and people know it by the last part.
    let cluster =
        names.first().and_then(|name| name.split_once(":cluster/")).map(|(_, cluster)| cluster.to_owned());
    names.extend(cluster);
    names.extend(arguments.value(&["--cluster"]).map(str::to_owned));
    names
}

/// Of several files, the first that sets it decides.
fn current_context(kubeconfig: Option<&str>, around: &Surroundings) -> Option<String> {
    let files = kubeconfig.map(str::to_owned).or_else(|| around.variable("KUBECONFIG"));
    let separator = if around.paths.os == Os::Windows { ';' } else { ':' };
    let files = files.as_deref().unwrap_or("~/.kube/config").split(separator).filter(|path| !path.is_empty());
    // All are asked for at once, since each round of look-ups takes time.
    let texts: Vec<_> = files.filter_map(|path| around.read(path)).collect();
    texts.into_iter().find_map(context_in)
}

fn context_in(kubeconfig: &str) -> Option<String> {
    let name = match serde_json::from_str::<serde_json::Value>(kubeconfig) {
        Ok(json) => json.get("current-context")?.as_str()?.to_owned(),
        Err(_) => {
            unquoted(kubeconfig.lines().find_map(|line| line.strip_prefix("current-context:"))?).to_owned()
        }
    };
    (!name.is_empty()).then_some(name)
}
