# yaml-language-server: $schema=../schemas/agent.schema.json
description: Gemini CLI
program: gemini
install: npm install -g @google/gemini-cli
# In a folder that it does not trust, it would ignore the first.
yolo: [--yolo, --skip-trust]
environment:
  # Its own sandbox is a container, which cannot start in ours. The variable beats a project's settings.
  GEMINI_SANDBOX: "false"
homeFiles:
  # Gemini fills in the variable, which is set below. No update check or telemetry, each of which would be a question.
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "${GEMINI_DEFAULT_AUTH_TYPE}"}},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "privacy": {"usageStatisticsEnabled": false}
    }
  # It runs git without the system's settings, which is where yours are inside.
  .gitconfig: |
    [include]
    path = /etc/gitconfig
instructions: [.gemini/GEMINI.md, .gemini/commands]
apis:
  - secret: GEMINI_API_KEY
    url: https://generativelanguage.googleapis.com
    header: "x-goog-api-key: {}"
    urlVariable: GOOGLE_GEMINI_BASE_URL
    # Its batch mode refuses a folder that it does not trust, and a new home trusts none. With a login it still asks.
    environment: {GEMINI_DEFAULT_AUTH_TYPE: gemini-api-key, GEMINI_CLI_TRUST_WORKSPACE: "true"}
# With NO_BROWSER it prints a URL, and takes the code that the browser shows.
login:
  files: [.gemini/oauth_creds.json, .gemini/google_accounts.json]
  # Such a file names a program, a file or a URL to get the token from.
  exceptWith: [credential_source]
  hosts: ["oauth2.googleapis.com:443", "www.googleapis.com:443", "cloudcode-pa.googleapis.com:443"]
  environment: {GEMINI_DEFAULT_AUTH_TYPE: oauth-personal, NO_BROWSER: "true"}
