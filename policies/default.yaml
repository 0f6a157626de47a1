# yaml-language-server: $schema=../schemas/policy.schema.json
# Used when no policy is named. For a command that you have not read: it sees the current directory but cannot change
# it, has no network, and has room for a JVM or a parallel build. It runs on any host, and warns of what is missing.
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
