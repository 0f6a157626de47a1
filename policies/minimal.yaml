# yaml-language-server: $schema=../schemas/policy.schema.json
# For a small script that needs only its input. The current directory is not mounted. This policy does not require
# cgroups, so it works on any host. Memory, processes and CPU are still limited if the host supports that.
id: minimal
description: A small script with its input and nothing else
enforcement:
  mode: strict
  requiredControls: [filesystem, network, timeout, capabilities, syscalls, devices, environment, output]
filesystem:
  readOnly: [/workspace/input]
  writable: [/workspace/output]
  maxWorkspaceMb: 128
resources:
  memoryMb: 512
  processes: 64
  cpu: 1
  timeoutSeconds: 60
  outputBytes: 1048576
  openFiles: 256
process:
  environment:
    LANG: C.UTF-8
syscalls:
  profile: strict
