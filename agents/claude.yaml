# yaml-language-server: $schema=../schemas/agent.schema.json
description: Claude Code
program: claude
install: npm install -g @anthropic-ai/claude-code
# Its own sandbox needs mount calls, which ours denies. A flag beats a project's .claude/settings.json.
arguments: [--settings, '{"sandbox": {"enabled": false}}']
yolo: [--dangerously-skip-permissions]
environment:
  # No update check, telemetry or error report, each of which would be a question about a host.
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
  DISABLE_INSTALLATION_CHECKS: "1"
homeFiles:
  # Onboarding would test the connection to a fixed host, and ask whether to use the key's placeholder.
  .claude.json: |
    {"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["sandboxd-placeholder"], "rejected": []}}
instructions: [.claude/CLAUDE.md, .claude/rules, .claude/commands, .claude/agents]
# The first whose key is set is used.
apis:
  - secret: ANTHROPIC_AUTH_TOKEN
    url: https://api.anthropic.com
    header: "Authorization: Bearer {}"
    urlVariable: ANTHROPIC_BASE_URL
  - secret: ANTHROPIC_API_KEY
    url: https://api.anthropic.com
    header: "x-api-key: {}"
    urlVariable: ANTHROPIC_BASE_URL
  # From `claude setup-token`: a subscription whose token stays outside.
  - secret: CLAUDE_CODE_OAUTH_TOKEN
    url: https://api.anthropic.com
    header: "Authorization: Bearer {}"
    urlVariable: ANTHROPIC_BASE_URL
# /login prints a URL, and takes the code that the browser shows.
login:
  files: [.claude/.credentials.json]
  hosts: ["api.anthropic.com:443", "claude.ai:443", "claude.com:443", "platform.claude.com:443"]
  # Else it would start a browser inside, where nobody sees it.
  environment: {BROWSER: /bin/true}
