# yaml-language-server: $schema=../schemas/policy.schema.json
# For `npm install`, `pip install` and other commands that run third-party install scripts. Their writes become pending
# changes; keep them with `sandboxctl changes apply last`. You are asked before the command connects to a registry.
# Without a terminal, as in CI, unlisted hosts are refused, so list your registry:
#   id: my-install
#   extends: package-install
#   network: {hosts: ["registry.example.com:443"]}
id: package-install
description: A package manager on an overlay of the project, with a proxy to registries that you add
enforcement:
  mode: best-effort
filesystem:
  project: overlay
  projectRoot: repository
  toolchains: caller
  hidePatterns: [.env, .env.*, "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist"]
  # Git's config and hooks can be changed in the overlay: `changes apply` flags them instead. If you extend this with
  # `project: writable`, set `protect: [.git/hooks, .git/config]` again.
  protect: []
  storage: disk
  maxWorkspaceMb: 4096
network:
  mode: allowlist
  proxyEnv: true
  unlisted: ask
  askUnattended: false
  transparent: true
resources:
  memoryMb: 8192
  processes: 1024
  cpu: 4
  timeoutSeconds: 1800
  openFiles: 4096
process:
  environment:
    LANG: C.UTF-8
  callerSettings: true
  allowedEnvironment: ["*"]
