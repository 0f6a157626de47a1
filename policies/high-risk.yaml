# yaml-language-server: $schema=../schemas/policy.schema.json
# For code that you expect to be hostile. All 11 controls are required, so the run is refused unless
# `sandboxctl doctor` reports all of them as available.
id: high-risk
description: Code that may be hostile; every control or no run
enforcement:
  mode: strict
  requiredControls:
    [filesystem, network, processes, memory, cpu, timeout, capabilities, syscalls, devices, environment, output]
filesystem:
  readOnly: [/workspace/input]
  writable: [/workspace/output]
  maxWorkspaceMb: 64
network:
  dns: disabled
resources:
  memoryMb: 256
  processes: 48
  cpu: 0.5
  timeoutSeconds: 30
  outputBytes: 262144
  openFiles: 128
process:
  environment:
    LANG: C.UTF-8
syscalls:
  profile: strict
devices:
  allow: ["null", zero, random, urandom]
