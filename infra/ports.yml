# What the proxy publishes. docker-compose.yml takes `https` when DOMAIN is set.

services:
  http:
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
  https:
    ports: ["80:80", "443:443", "443:443/udp"]
