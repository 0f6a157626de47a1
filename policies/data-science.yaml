# yaml-language-server: $schema=../schemas/policy.schema.json
# For a long analysis of data that must not leave: much memory, many cores, and no network. Bring the data with --ro,
# and take the results with --out.
id: data-science
description: Long, large computations on data that stays in
enforcement:
  mode: best-effort
filesystem:
  readOnly: [/workspace/input]
  writable: [/workspace/output]
  maxWorkspaceMb: 8192
resources:
  memoryMb: 16384
  processes: 1024
  cpu: 8
  timeoutSeconds: 43200
  openFiles: 4096
process:
  environment:
    LANG: C.UTF-8
    MPLBACKEND: Agg
