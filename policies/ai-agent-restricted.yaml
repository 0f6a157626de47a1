# yaml-language-server: $schema=../schemas/policy.schema.json
# For an agent, or code that it wrote, with no access to a project. This policy requires the memory and process limits,
# so it needs cgroups. The only network access is the egress socket, which allows no host until you list one:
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
