# yaml-language-server: $schema=../schemas/agent.schema.json
description: opencode
program: opencode
install: npm install -g opencode-ai
# It has no sandbox of its own.
# Without its value, the flag would take a following `run` for one.
yolo: [--auto=true]
environment:
  # No update check, and the list of models that it was built with. Each would be a question about a host.
  OPENCODE_DISABLE_AUTOUPDATE: "true"
  OPENCODE_DISABLE_MODELS_FETCH: "true"
homeFiles:
  # Without these two it downloads its library for plugins at each start.
  .config/opencode/node_modules/.keep: ""
  .config/opencode/package-lock.json: '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}'
instructions: [.config/opencode/AGENTS.md, .config/opencode/agents, .config/opencode/commands, .claude/CLAUDE.md]
# Each whose key is set is used.
apis:
  - secret: ANTHROPIC_API_KEY
    url: https://api.anthropic.com/v1
    header: "x-api-key: {}"
    urlVariable: ANTHROPIC_BASE_URL
  - secret: OPENAI_API_KEY
    url: https://api.openai.com/v1
    header: "Authorization: Bearer {}"
    urlVariable: OPENAI_BASE_URL
# The hosts and the port are those of a ChatGPT subscription. Another provider's hosts are asked about.
login:
  files: [.local/share/opencode/auth.json]
  # Such an entry makes it fetch a configuration, which can name programs to run.
  exceptWith: [wellknown]
  hosts: ["auth.openai.com:443", "chatgpt.com:443"]
  ports: [1455]
  # Else it would start a browser inside, where nobody sees it.
  environment: {BROWSER: /bin/true}
