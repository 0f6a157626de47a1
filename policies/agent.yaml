# yaml-language-server: $schema=../schemas/policy.schema.json
# The base policy of `sandboxctl agent`: like `dev`, but you are asked before the agent connects to an unlisted host.
# The agent's profile adds its API, home and settings. To change this policy for every agent, write your own policy
# with `id: agent` and `extends: agent`.
id: agent
description: A coding agent on an overlay of the project, as sandboxctl agent starts it
extends: dev
network:
  mode: allowlist
  proxyEnv: true
  transparent: true
  unlisted: ask
process:
  # Claude Code treats the usual id, 65534, as a sign of a broken user namespace.
  user: 1000
  group: 1000
