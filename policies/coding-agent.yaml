# yaml-language-server: $schema=../schemas/policy.schema.json
# For an agent that edits the current project in place. The agent cannot read .env or add git hooks, and reaches no host
# until you add your API. With a credential, the agent gets a local URL in API_BASE_URL and a placeholder in API_KEY;
# the daemon takes the real key from your API_KEY and adds it on the way out. Use the names that your agent reads:
#   id: my-agent
#   extends: coding-agent
#   network:
#     credentials:
#       - {secret: API_KEY, url: "https://api.example.com", header: "Authorization: Bearer {}", urlVariable: API_BASE_URL}
# Hosts that need no key, such as a package registry, go in network.hosts.
id: coding-agent
description: An agent that edits the project, and uses an API that you add without seeing its key
enforcement:
  mode: best-effort
filesystem:
  project: writable
  toolchains: caller
  hidePatterns: [.env, .env.*, "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist"]
  storage: disk
  maxWorkspaceMb: 4096
network:
  mode: allowlist
  proxyEnv: true
  transparent: true
resources:
  memoryMb: 8192
  processes: 2048
  cpu: 8
  timeoutSeconds: unlimited
  outputBytes: unlimited
  openFiles: 4096
process:
  environment:
    LANG: C.UTF-8
  callerSettings: true
  # "*" allows any variable that you pass with -e. A manifest can use only the names that are listed explicitly.
  allowedEnvironment: [TERM, COLORTERM, NO_COLOR, TZ, "*"]
