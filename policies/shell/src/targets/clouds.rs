//! The Terraform workspace, AWS profile, Google Cloud project or Azure subscription that a command acts on.

use hookward_events::Os;
use serde_json::Value;

use super::tool::InvokedTool;
use super::{Surroundings, Switch, Switches, setting_in};

pub(super) fn contexts(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    match tool.name {
        "terraform" | "tofu" | "terragrunt" => terraform(tool, around, switches),
        "pulumi" => Vec::from_iter(tool.arguments("-s --stack").value(&["-s", "--stack"]).map(str::to_owned)),
        "aws" | "cdk" | "sam" | "eksctl" | "serverless" | "sls" => aws(tool, around, switches),
        "aws-vault" => match tool.arguments("-d --duration --region -t --mfa-token").operands[..] {
            ["exec" | "login" | "export", profile, ..] => vec![around.expanded(profile)],
            _ => Vec::new(),
        },
        "gcloud" | "gsutil" | "bq" => google(tool, around, switches),
        "az" => azure(tool, around, switches),
        _ => Vec::new(),
    }
}

fn terraform(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    let arguments = tool.arguments("-chdir");
    let folder = around.absolute(arguments.value(&["-chdir"]).unwrap_or("."));
    let switch = Switch::TerraformWorkspace(folder.clone());
    match arguments.operands[..] {
        ["workspace", "select" | "new", name, ..] => {
            switches.insert(switch, around.expanded(name));
            return Vec::new();
        }
        ["workspace", "delete", name, ..] => return vec![around.expanded(name)],
        []
        | [
            "workspace" | "fmt" | "validate" | "version" | "providers" | "get" | "init" | "login" | "logout",
            ..,
        ] => {
            return Vec::new();
        }
        _ => {}
    }
    let selected = || {
        let data = around.variable("TF_DATA_DIR").unwrap_or_else(|| ".terraform".to_owned());
        let file = around.paths.absolute(&format!("{data}/environment"), &folder, false);
        around.read(&file).map(|name| name.trim().to_owned()).or_else(|| around.default_name())
    };
    let workspace =
        around.variable("TF_WORKSPACE").or_else(|| switches.get(&switch).cloned()).or_else(selected);
    workspace.into_iter().chain(around.variable("AWS_PROFILE")).collect()
}

fn aws(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    let arguments = tool.arguments("--profile --aws-profile --region --output --name --alias");
    match arguments.operands[..] {
        ["eks", "update-kubeconfig", ..] => {
            let context = arguments.value(&["--alias"]).or(arguments.value(&["--name"]));
            switches.extend(context.map(|name| (Switch::KubernetesContext, around.expanded(name))));
        }
        []
        | ["configure" | "sso" | "login" | "logout" | "help" | "synth" | "build" | "init" | "version", ..] => {
            return Vec::new();
        }
        _ => {}
    }
    let given = arguments.value(&["--profile", "--aws-profile"]).map(|name| around.expanded(name));
    let current = || {
        let set = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_VAULT"].map(|name| around.variable(name));
        set.into_iter().flatten().next().or_else(|| around.default_name())
    };
    Vec::from_iter(given.or_else(current))
}

fn google(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    let arguments = tool
        .arguments("--project --project_id --configuration --zone --region --location --format --account");
    let switched = match arguments.operands[..] {
        ["config", "set", "project" | "core/project", name, ..] => Some((Switch::GoogleProject, name)),
        ["config", "configurations", "activate", name, ..] => {
            switches.remove(&Switch::GoogleProject);
            Some((Switch::GoogleConfiguration, name))
        }
        ["container", "clusters", "get-credentials", name, ..] => Some((Switch::KubernetesContext, name)),
        ["projects", "delete", name, ..] => return vec![around.expanded(name)],
        _ => None,
    };
    switches.extend(switched.map(|(switch, name)| (switch, around.expanded(name))));
    if let [] | ["config" | "auth" | "components" | "info" | "version" | "help" | "init", ..] =
        arguments.operands[..]
    {
        return Vec::new();
    }
    let given = arguments.value(&["--project", "--project_id"]).map(|name| around.expanded(name));
    let project = given.or_else(|| around.variable("CLOUDSDK_CORE_PROJECT"));
    if let Some(project) = project.or_else(|| switches.get(&Switch::GoogleProject).cloned()) {
        return vec![project];
    }
    let usual_folder =
        if around.paths.os == Os::Windows { "~/AppData/Roaming/gcloud" } else { "~/.config/gcloud" };
    let folder = around.variable("CLOUDSDK_CONFIG").unwrap_or_else(|| usual_folder.to_owned());
    let configuration = (arguments.value(&["--configuration"]).map(str::to_owned))
        .or_else(|| around.variable("CLOUDSDK_ACTIVE_CONFIG_NAME"))
        .or_else(|| switches.get(&Switch::GoogleConfiguration).cloned())
        .or_else(|| Some(around.read(&format!("{folder}/active_config"))?.trim().to_owned()))
        .or_else(|| around.default_name());
    let Some(configuration) = configuration else { return Vec::new() };
    let settings = around.read(&format!("{folder}/configurations/config_{configuration}"));
    let project = settings.and_then(|text| setting_in(text, |section| section == "core", "project"));
    project.map(str::to_owned).into_iter().chain([configuration]).collect()
}

/// A subscription counts under its name and its id.
fn azure(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    let arguments = tool.arguments("--subscription -s --name -n --resource-group -g --output -o --query");
    let switched = match arguments.operands[..] {
        ["account", "set", ..] => arguments
            .value(&["--subscription", "-s", "--name", "-n"])
            .map(|name| (Switch::AzureSubscription, name)),
        ["aks", "get-credentials", ..] => {
            arguments.value(&["--name", "-n"]).map(|name| (Switch::KubernetesContext, name))
        }
        _ => None,
    };
    switches.extend(switched.map(|(switch, name)| (switch, around.expanded(name))));
    if let []
    | ["account", "set" | "list" | "show", ..]
    | ["login" | "logout" | "version" | "config" | "extension" | "bicep", ..] = arguments.operands[..]
    {
        return Vec::new();
    }
    let given = arguments.value(&["--subscription"]).map(|name| around.expanded(name));
    let given = given.or_else(|| switches.get(&Switch::AzureSubscription).cloned());
    let folder = around.variable("AZURE_CONFIG_DIR").unwrap_or_else(|| "~/.azure".to_owned());
    let profile = around.read(&format!("{folder}/azureProfile.json")).unwrap_or_default();
    let profile: Value = serde_json::from_str(profile).unwrap_or_default();
    let names_of = |subscription: &Value| -> Vec<String> {
        ["name", "id"].iter().filter_map(|key| Some(subscription[key].as_str()?.to_owned())).collect()
    };
    let is_chosen = |subscription: &&Value| match &given {
        Some(given) => names_of(subscription).iter().any(|name| name.eq_ignore_ascii_case(given)),
        None => subscription["isDefault"] == true,
    };
    let chosen = profile["subscriptions"].as_array().into_iter().flatten().find(is_chosen);
    chosen.map(names_of).unwrap_or_else(|| Vec::from_iter(given))
}
