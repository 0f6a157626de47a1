# yaml-language-server: $schema=../schemas/policy.schema.json
# For building source that you have not read. This policy does not require cgroups, so it works on any host.
#   sandboxctl run -p compiler --ro ./src --out ./bin -- gcc -o /workspace/build/app /workspace/source/main.c
id: compiler
description: Source in, build products out, no network
enforcement:
  mode: strict
  requiredControls: [filesystem, network, timeout, capabilities, syscalls, devices, environment, output]
filesystem:
  readOnly: [/workspace/source]
  writable: [/workspace/build]
  maxWorkspaceMb: 2048
resources:
  memoryMb: 4096
  processes: 512
  cpu: 4
  timeoutSeconds: 1800
  outputBytes: 16777216
process:
  environment:
    LANG: C.UTF-8
syscalls:
  profile: strict
