id: control.production
version: "1"
title: A tool acts on production
description: >-
  A tool uses a Kubernetes context, Terraform workspace, cloud profile or database host that
  `params.production_contexts` covers, whether the call names it or it is the current one.
severity: high
tags: [attack.t1078.004]
expr: |-
  effects.contexts.glob(params.production_contexts) ||
  event.event_type == "tool.call" && event.mcp_tool != "" &&
    ["context", "kube_context", "kubeContext", "cluster", "profile", "workspace_name"].exists(key, key in event.tool_input &&
      type(event.tool_input[key]) == string && !event.tool_input[key].contains(" ") &&
      string(event.tool_input[key]).glob(params.production_contexts))
deny_message: Agents do not work on production. Use another environment, or give the developer the command.
detail: |-
  effects.contexts.filter(name, name.glob(params.production_contexts)).map(name, "This acts on " + name + ".").join(" ")
