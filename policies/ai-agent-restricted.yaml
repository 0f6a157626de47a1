# yaml-language-server: $schema=../schemas/policy.schema.json
# For an agent, or the code that it wrote, with no access to a project. Its one way out is the egress socket, which
# admits no host until you list yours. It requires the memory and task limits, so it needs a host with cgroups.
#   id: my-agent
#   extends: ai-agent-restricted
#   network: {hosts: ["api.example.com:443"]}
id: ai-agent-restricted
description: An agent with no project, and egress only to hosts that you add
enforcement:
  mode: strict
  requiredControls:
    [filesystem, network, processes, memory, timeout, capabilities, syscalls, devices, environment, output]
filesystem:
  readOnly: [/workspace/input]
  writable: [/workspace/output]
  maxWorkspaceMb: 512
network:
  mode: allowlist
resources:
  memoryMb: 1024
  processes: 128
  cpu: 1
  timeoutSeconds: 1800
  outputBytes: 8388608
process:
  environment:
    LANG: C.UTF-8
syscalls:
  profile: strict
