id: web
command: &c python3
args: [*c, "a\u00e9", -m]
port: 8080
description: |
  two
  lines
