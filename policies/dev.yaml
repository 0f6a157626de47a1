# yaml-language-server: $schema=../schemas/policy.schema.json
# For working in a project that you do not trust. The project appears writable at its usual path, but your files do not
# change until you apply the pending changes. There is no network.
#   sandboxctl run -p dev -t -- bash
#   sandboxctl changes diff last
id: dev
description: An interactive shell on an overlay of the current project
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
  readOnly: [/workspace/input]
  writable: [/workspace/output]
  storage: disk
  maxWorkspaceMb: 8192
resources:
  memoryMb: 16384
  processes: 4096
  cpu: 16
  timeoutSeconds: unlimited
  outputBytes: unlimited
  openFiles: 4096
process:
  environment:
    LANG: C.UTF-8
  callerSettings: true
  # "*" allows any variable that you pass with -e. A manifest can use only the names that are listed explicitly.
  allowedEnvironment: [TERM, COLORTERM, NO_COLOR, TZ, EDITOR, "*"]
