# yaml-language-server: $schema=../schemas/policy.schema.json
# The first choice for a service: it can be reached, but can reach nothing. Give its manifest `publish: proxy`, or
# `publish: none` and use `sandboxctl service call`.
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
