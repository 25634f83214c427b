# Five independent Redis masters on 127.0.0.1:7001 to 7005, for development.
# They share one machine and have no password, so they are not for production.
#
#   docker compose up -d     (or docker-compose up -d)
#   docker compose down      (add -v to delete their data)
#
# REDIS_IMAGE picks another image that has redis-server and redis-cli on its
# PATH. REDFENCE_PORT_1 to REDFENCE_PORT_5 pick other ports.

x-master: &master
  image: ${REDIS_IMAGE:-redis:7-alpine}
  command:
    - redis-server
    - --dir
    - /data
    - --appendonly
    - "yes"
    # An evicted key is a lock that two clients can hold.
    - --maxmemory-policy
    - noeviction
    # Published ports are reached from outside the container's own loopback.
    - --protected-mode
    - "no"
  healthcheck:
    test: ["CMD", "redis-cli", "-e", "ping"]
    interval: 2s
    timeout: 5s
    retries: 15

services:
  master1:
    <<: *master
    ports: ["127.0.0.1:${REDFENCE_PORT_1:-7001}:6379"]
    volumes: ["master1:/data"]
  master2:
    <<: *master
    ports: ["127.0.0.1:${REDFENCE_PORT_2:-7002}:6379"]
    volumes: ["master2:/data"]
  master3:
    <<: *master
    ports: ["127.0.0.1:${REDFENCE_PORT_3:-7003}:6379"]
    volumes: ["master3:/data"]
  master4:
    <<: *master
    ports: ["127.0.0.1:${REDFENCE_PORT_4:-7004}:6379"]
    volumes: ["master4:/data"]
  master5:
    <<: *master
    ports: ["127.0.0.1:${REDFENCE_PORT_5:-7005}:6379"]
    volumes: ["master5:/data"]

volumes:
  master1:
  master2:
  master3:
  master4:
  master5:
