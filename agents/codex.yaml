# yaml-language-server: $schema=../schemas/agent.schema.json
description: OpenAI Codex CLI
program: codex
install: npm install -g @openai/codex
# Its own sandbox needs mount calls, which ours denies. A flag beats a project's .codex/config.toml.
arguments: [--sandbox, danger-full-access]
yolo: [--dangerously-bypass-approvals-and-sandbox]
homeFiles:
  # No update check or telemetry, each of which would be a question about a host.
  .codex/config.toml: |
    check_for_update_on_startup = false
    cli_auth_credentials_store = "file"

    [analytics]
    enabled = false

    [features]
    # They fetch their catalogs at each start.
    apps = false
    plugins = false
    # Sandboxes that share this home must not share a background server, which would run their commands.
    daemon_auto_start = false
instructions: [.codex/AGENTS.md, .codex/AGENTS.override.md, .codex/prompts]
apis:
  - secret: OPENAI_API_KEY
    url: https://api.openai.com/v1
    header: "Authorization: Bearer {}"
    urlVariable: OPENAI_BASE_URL
    # Its built-in provider reads neither variable.
    arguments:
      - --config=model_provider="sandboxd"
      - --config=model_providers.sandboxd={name="OpenAI", base_url="${OPENAI_BASE_URL}", env_key="OPENAI_API_KEY"}
  - secret: CODEX_API_KEY
    url: https://api.openai.com/v1
    header: "Authorization: Bearer {}"
    urlVariable: OPENAI_BASE_URL
    arguments:
      - --config=model_provider="sandboxd"
      - --config=model_providers.sandboxd={name="OpenAI", base_url="${OPENAI_BASE_URL}", env_key="CODEX_API_KEY"}
login:
  files: [.codex/auth.json]
  hosts: ["auth.openai.com:443", "chatgpt.com:443", "api.openai.com:443"]
  ports: [1455]
  # Else it would start a browser inside, where nobody sees it.
  environment: {BROWSER: /bin/true}
