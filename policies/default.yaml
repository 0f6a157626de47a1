# yaml-language-server: $schema=../schemas/policy.schema.json
# Used when you name no policy. The command can read the current directory but cannot change it, and has no network.
# The limits are high enough for a JVM or a parallel build. If the host lacks a control, the command runs with a warning.
id: default
description: The current directory read-only, no network, roomy limits
enforcement:
  mode: best-effort
filesystem:
  project: read-only
  hidePatterns: [.env, .env.*, "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist"]
  readOnly: [/workspace/input]
  writable: [/workspace/output]
  maxWorkspaceMb: 4096
resources:
  memoryMb: 8192
  processes: 2048
  cpu: 8
  outputBytes: unlimited
  openFiles: 4096
process:
  environment:
    LANG: C.UTF-8
