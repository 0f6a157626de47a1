# yaml-language-server: $schema=../schemas/policy.schema.json
# The first choice for a service: it accepts connections, but cannot make any. In its manifest, set `publish: proxy`,
# or set `publish: none` and use `sandboxctl service call`.
id: service-isolated
description: A service that answers requests and has no way out
enforcement:
  mode: best-effort
filesystem:
  writable: [/workspace/output]
  maxWorkspaceMb: 256
network:
  mode: loopback
resources:
  memoryMb: 1024
  cpu: 1
  timeoutSeconds: unlimited
  outputBytes: 4194304
process:
  environment:
    LANG: C.UTF-8
    PYTHONUNBUFFERED: "1"
syscalls:
  profile: strict
