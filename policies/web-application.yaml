# yaml-language-server: $schema=../schemas/policy.schema.json
# For a web application that serves many connections and calls databases and APIs by name. It shares the host's
# network and resolver, so it can reach whatever you can.
id: web-application
description: A larger service with the host's network and resolver
enforcement:
  mode: best-effort
filesystem:
  writable: [/workspace/output]
network:
  mode: unrestricted
  dns: system
resources:
  memoryMb: 4096
  processes: 1024
  cpu: 4
  timeoutSeconds: unlimited
  outputBytes: 16777216
  openFiles: 4096
process:
  environment:
    LANG: C.UTF-8
    PYTHONUNBUFFERED: "1"
