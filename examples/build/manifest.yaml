# yaml-language-server: $schema=../../schemas/workload.schema.json
id: build
description: A stranger's build. It makes its program, and fails at what else it tries.
command: make
args: [--silent, OUT=/workspace/build]
expected:
  outcome: success
  contains:
    - "Hello from an untrusted build"
    - "change the source: blocked"
    - "read the home directory: blocked"
