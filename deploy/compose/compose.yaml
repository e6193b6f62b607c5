# Three nodes on one PostgreSQL, for trying Raftless on one machine:
#
#   POSTGRES_PASSWORD=choose-one docker compose -f deploy/compose/compose.yaml up
#   etcdctl --endpoints localhost:2379,localhost:22379,localhost:32379 put greeting hello
name: raftless

x-node: &node
  build: ../..
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    # No TLS, since only these containers are on the network.
    RAFTLESS_BACKEND: postgres://raftless@postgres/raftless?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  healthcheck:
    test: [CMD, raftless, status, --endpoints, "localhost:2379"]
    interval: 10s
  cap_drop: [ALL]
  restart: unless-stopped

# The ports are published on loopback alone, because they have no TLS and no password.
services:
  node-a:
    <<: *node
    command: [--name=node-a, --zone=a, "--advertise-client-urls=http://localhost:2379"]
    ports: ["127.0.0.1:2379:2379"]
  node-b:
    <<: *node
    command: [--name=node-b, --zone=b, "--advertise-client-urls=http://localhost:22379"]
    ports: ["127.0.0.1:22379:2379"]
  node-c:
    <<: *node
    command: [--name=node-c, --zone=c, "--advertise-client-urls=http://localhost:32379"]
    ports: ["127.0.0.1:32379:2379"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: raftless
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that only initialises the database does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=raftless]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
