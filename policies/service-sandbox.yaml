# yaml-language-server: $schema=../schemas/policy.schema.json
# For a small service that binds a port of the host itself (`publish: direct`). It shares the host's network, so it can
# reach any address that you can, but it cannot resolve names. Prefer service-isolated where that works.
id: service-sandbox
description: A small service on the host's network, contained in all else
enforcement:
  mode: best-effort
filesystem:
  writable: [/workspace/output]
  maxWorkspaceMb: 256
network:
  mode: unrestricted
  dns: disabled
resources:
  memoryMb: 1024
  cpu: 1
  timeoutSeconds: unlimited
  outputBytes: 4194304
process:
  environment:
    LANG: C.UTF-8
    PYTHONUNBUFFERED: "1"
