# Your cluster:  cp .env.example .env, fill it in, then: docker compose up --build --wait
# The demo:      docker compose --profile demo up --build demo
name: porthole

x-confined: &confined
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

x-porthole: &porthole
  <<: *confined
  build: {context: ., target: porthole}
  env_file:
    - {path: .env, required: false}
  environment:
    DATABASE_URL: postgresql://porthole@postgres:5432/porthole
    # Apart from the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
    REDIS_URL: redis://redis:6379/0
    KUBECONFIG: /etc/porthole/kubeconfig
  volumes:
    - data:/data
    - ./secrets:/etc/porthole:ro

x-role: &role
  <<: *porthole
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-timing: &timing
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  migrate:
    <<: *porthole
    command: [porthole, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *role
    command: [porthole, web, --bind=0.0.0.0, --port=8000, --metrics-port=9090, --processes=2]
    # For a TLS-terminating proxy on this host.
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 15s
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); assert c.getresponse().status == 200"]

  # Follows the cluster. Refreshes and the audit run in `tasks`, so they cannot hold it up.
  worker: &worker
    <<: *role
    command: [porthole, worker, --only=followers, --bind=0.0.0.0, --metrics-port=9090]
    deploy: {replicas: 2}
    stop_grace_period: 20s
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:9090'); c.request('GET', '/metrics'); assert c.getresponse().status == 200"]

  tasks:
    <<: *worker
    command: [porthole, worker, --only=tasks, --bind=0.0.0.0, --metrics-port=9090]
    deploy: {replicas: 1}

  beat:
    <<: *role
    command: [porthole, beat]

  redis:
    image: redis:8-alpine
    # It holds nothing that cannot be worked out again.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      <<: *timing
      test: [CMD, redis-cli, ping]

  postgres:
    image: postgres:18-alpine
    environment:
      POSTGRES_USER: porthole
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql
    restart: unless-stopped
    healthcheck:
      <<: *timing
      # Over TCP, since the server that sets up a new database listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=porthole]

  demo:
    <<: *confined
    profiles: [demo]
    build: {context: ., target: demo}
    # The platform that the local cluster's programs are tested on. Apple silicon emulates it.
    platform: linux/amd64
    command: [porthole, demo, --bind, 0.0.0.0, --port, "8000", --sign-in-port, "8001"]
    # Anyone who reaches these can sign in, so they stay on this machine.
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:8001:8001"]
    volumes:
      - demo-programs:/data

volumes:
  data:
  postgres:
  demo-programs:
