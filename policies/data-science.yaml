# yaml-language-server: $schema=../schemas/policy.schema.json
# For a long analysis of confidential data: high memory and CPU limits, and no network. Mount the data with --ro, and
# copy the results out with --out.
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
