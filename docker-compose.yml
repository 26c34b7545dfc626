# The deployed stack: `docker compose up`. Set DOMAIN to serve it publicly, with TLS.
# docs/deployment.md explains each part.

x-public-url: &public-url ${DOMAIN:+https://}${DOMAIN:-http://127.0.0.1:${PORT:-8000}}

x-ours: &ours
  networks: [web, data]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  restart: unless-stopped
  stop_grace_period: 30s # longer than SHUTDOWN_TIMEOUT
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
    interval: 10s
    timeout: 5s
    start_period: 60s
    start_interval: 1s

x-environment: &environment
  PUBLIC_URL: *public-url
  DATA_DIR: /secrets
  PGPASSFILE: /secrets/pgpass
  REDIS_URL: redis://valkey:6379
  TRUSTED_PROXIES: "*" # only the proxy is reachable from outside, and it sets X-Forwarded-For

x-auth: &auth
  <<: *ours
  build: { context: ., dockerfile: infra/Dockerfile, target: auth-server }
  env_file: [{ path: .env.auth, required: false }]
  environment:
    <<: *environment
    DATABASE_URL: postgresql://auth@postgres:5432/auth
  volumes: ["auth-secrets:/secrets:nocopy", /tmp]

x-app: &app
  <<: *ours
  build: { context: ., dockerfile: infra/Dockerfile, target: bookings }
  env_file: [{ path: .env.app, required: false }]
  environment:
    <<: *environment
    DATABASE_URL: postgresql://app@postgres:5432/app
    AUTH_INTERNAL_URL: http://auth:8000
  volumes: ["app-secrets:/secrets:ro,nocopy", /tmp]

x-replica: &replica
  <<: [*app, *server]
  command: [bookings, run, --host, 0.0.0.0, --port, "8000"]
  depends_on:
    app-migrate: { condition: service_completed_successfully }
    auth: { condition: service_healthy }
    valkey: { condition: service_healthy }

services:
  setup:
    <<: *ours
    build: { context: ., dockerfile: infra/Dockerfile, target: setup }
    command: [python, /infra/setup_stack.py, /secrets]
    environment:
      PUBLIC_URL: *public-url
    volumes: # these take their owner from this image, so every other mount says `nocopy`
      - auth-secrets:/secrets/auth
      - app-secrets:/secrets/app
      - postgres-secrets:/secrets/postgres

  postgres:
    image: postgres:18.6-alpine
    restart: unless-stopped
    networks: [data]
    environment:
      POSTGRES_PASSWORD_FILE: /docker-entrypoint-initdb.d/password
    volumes:
      - postgres-data:/var/lib/postgresql
      - postgres-secrets:/docker-entrypoint-initdb.d:ro,nocopy
    healthcheck:
      # Over TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, postgres]
      interval: 2s
      start_period: 60s
    depends_on:
      setup: { condition: service_completed_successfully }

  valkey:
    image: valkey/valkey:9.1.0-alpine
    restart: unless-stopped
    networks: [data]
    command: [valkey-server, --bind, 0.0.0.0, --port, "6379", --save, ""]
    healthcheck:
      test: [CMD, valkey-cli, -e, -p, "6379", ping]
      interval: 2s
      start_period: 10s

  auth-migrate:
    <<: *auth
    command:
      - sh
      - -ec
      - |
        auth-server db upgrade
        if [ ! -e /secrets/first-user-added ]; then
          auth-server users add admin --if-missing --password-stdin < /secrets/first-password
          touch /secrets/first-user-added
        fi
        echo 'Sign in as admin. For the first password: docker compose exec auth cat /secrets/first-password'
    depends_on:
      postgres: { condition: service_healthy }

  app-migrate:
    <<: *app
    command: [bookings, db, upgrade]
    depends_on:
      postgres: { condition: service_healthy }

  auth:
    <<: [*auth, *server]
    command: [auth-server, run, --host, 0.0.0.0, --port, "8000"]
    depends_on:
      setup: { condition: service_completed_successfully, restart: true }
      auth-migrate: { condition: service_completed_successfully }
      valkey: { condition: service_healthy }

  # Named one by one, so that the proxy checks each and they can be replaced in turn.
  app-1: *replica
  app-2: *replica

  proxy:
    extends: { file: infra/ports.yml, service: "http${DOMAIN:+s}" }
    image: caddy:2.11.2-alpine
    restart: unless-stopped
    networks: [web]
    command: [caddy, run, --config, /etc/caddy/Caddyfile]
    environment:
      SITE: ${DOMAIN:-:8000}
      AUTH_UPSTREAM: auth:8000
      APP_UPSTREAMS: app-1:8000 app-2:8000
      CADDY_ADMIN: 127.0.0.1:2019
    volumes:
      - ./infra/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy-data:/data
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:2019/config/"]
      interval: 10s
      start_period: 10s
      start_interval: 1s
    depends_on:
      auth: { condition: service_healthy }
      app-1: { condition: service_healthy }
      app-2: { condition: service_healthy }

networks:
  web:
  data: { internal: true }

volumes:
  app-secrets:
  auth-secrets:
  caddy-data:
  postgres-data:
  postgres-secrets:
