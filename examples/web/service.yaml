# sandboxctl service up examples/web && curl http://127.0.0.1:8080/
id: web
description: A small web server with no way out. The daemon publishes its port on the host's loopback.
command: python3
entrypoint: server.py
policy: service-isolated
port: 8080
transport: tcp
publish: proxy
healthPath: /health
restart: on-failure
