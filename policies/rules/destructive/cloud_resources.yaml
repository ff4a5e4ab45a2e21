id: destructive.cloud_resources
version: "2"
title: Cloud resources deleted
description: >-
  A cloud's or a hosting service's CLI, API or MCP tool deletes a bucket, a database, a volume, machines, an app or a
  whole project.
severity: high
tags: [attack.t1485, attack.t1578.003]
expr: |-
  event.event_type == "tool.call" &&
    event.mcp_tool.matches("(?i)(delete|destroy|drop)[_-]?(project|database|cluster|bucket|volume|collection|instance)s?$|(project|database|bucket|volume|service)[_-]delete$") ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, (
    c.program == "aws" && (c.subcommand == "s3" && ("rb" in c.operands || "rm" in c.operands && "--recursive" in c.flags) ||
      c.operands.glob(["{terminate-instances,schedule-key-deletion,purge-queue}", "delete-*"]) &&
        !c.operands.glob("delete-{object,message*,tags,change-set}")) ||
    c.program in ["gcloud", "az"] && !(c.subcommand in ["config", "extension"]) &&
      (c.operands.glob("{delete,delete-batch,purge,destroy}") || "rm" in c.operands && c.words.glob(["{-r,--recursive}", "**[*]"])) ||
    c.program == "gsutil" && (c.subcommand == "rb" || c.subcommand == "rm" && c.words.glob(["-r", "**[*]"])) ||
    c.program == "rclone" && c.subcommand in ["purge", "delete"] ||
    c.program in ["bq", "doctl", "hcloud", "linode-cli", "eksctl", "sam", "amplify", "azd", "serverless", "sls", "sst", "fly", "flyctl", "heroku",
        "railway", "vercel", "netlify", "wrangler", "firebase", "supabase", "neonctl", "neon", "pscale", "turso", "modal", "runpodctl", "vastai"] &&
      c.words.slice(0, c.words.size() < 5 ? c.words.size() : 5).glob("{,*:}{delete,destroy,remove,rm}") && !c.words.glob("{run,ssh,exec,--local}") ||
    c.program == "azd" && "down" in c.operands ||
    c.program.glob("remove-{az,s3,ec2,rds}*") ||
    "network" in c.traits && c.effects.hosts.glob(["api.{digitalocean.com,hetzner.cloud,cloudflare.com,vercel.com,supabase.com,heroku.com,render.com,linode.com,machines.dev}",
        "{backboard.railway.*,console.neon.tech,management.azure.com,*.googleapis.com}"]) &&
      (c.options.glob("{-X,-method}=DELETE") || c.words.matches(r"mutation\b[^}]*\b\w+Delete\b"))
  ) && !("dry_run" in c.traits) && !c.words.exists(word, word in ["help", "--help", "-h", "--dry-run"]))
deny_message: Deleting cloud resources needs a person. Show the developer the command instead.
