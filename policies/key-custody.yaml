# yaml-language-server: $schema=../schemas/policy.schema.json
# For a service that holds one key and uses it on request, as a signer does. The key comes in as SIGNING_KEY, if the
# manifest lists that under `secrets`. The service has no network, and its output stays out of the evidence.
id: key-custody
description: A service that holds one secret, SIGNING_KEY, and has no network
enforcement:
  mode: best-effort
filesystem:
  maxWorkspaceMb: 16
network:
  mode: none
  dns: disabled
resources:
  memoryMb: 256
  processes: 48
  cpu: 1
  timeoutSeconds: unlimited
  outputBytes: 1048576
  recordedBytes: 0
  openFiles: 256
process:
  environment:
    LANG: C.UTF-8
    PYTHONUNBUFFERED: "1"
  allowedEnvironment: [SIGNING_KEY]
syscalls:
  profile: strict
devices:
  allow: ["null", zero, random, urandom]
