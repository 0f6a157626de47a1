# yaml-language-server: $schema=../schemas/policy.schema.json
# What `sandboxctl agent` starts from: `dev`, with a network that asks about each host. The agent's profile adds its API,
# its home and its settings. To change it for every agent, put a policy `agent` that extends `agent` among your own.
id: agent
description: A coding agent on an overlay of the project, as sandboxctl agent starts it
extends: dev
network:
  mode: allowlist
  proxyEnv: true
  transparent: true
  unlisted: ask
process:
  # Claude Code takes the usual 65534 for a sign of a broken user namespace.
  user: 1000
  group: 1000
