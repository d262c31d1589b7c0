# A throwaway Elasticsearch, for the tests and for trying eskit.
# With ES_SECURE=true it asks for a login: elastic, with ES_PASSWORD.
services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ES_VERSION:-8.19.21}
    ports:
      - "127.0.0.1:${ES_PORT:-9200}:9200"
    # The tests look into repositories and damage them, so they share the folder and own its files.
    user: "${ES_UID:-1000}:0"
    volumes:
      - "${ES_REPO_ROOT:-unused}:${ES_REPO_ROOT:-/mnt/unused}"
    environment:
      ES_JAVA_OPTS: -Xms512m -Xmx512m
      ELASTIC_PASSWORD: ${ES_PASSWORD:-loopback-only}
      cluster.name: eskit-test
      node.name: node-1
      discovery.type: single-node
      path.repo: ${ES_REPO_ROOT:-/tmp/snapshots}
      xpack.security.enabled: "${ES_SECURE:-false}"
      xpack.security.authc.api_key.enabled: "true"
      xpack.ml.enabled: "false"
      # The default percentages would block writes on a large disk that is nearly full.
      cluster.routing.allocation.disk.watermark.low: 30mb
      cluster.routing.allocation.disk.watermark.high: 20mb
      cluster.routing.allocation.disk.watermark.flood_stage: 10mb
      cluster.routing.allocation.disk.reroute_interval: 0s
      # Tests expect an empty cluster, so it must not make indices of its own.
      cluster.deprecation_indexing.enabled: "false"
      indices.lifecycle.history_index_enabled: "false"
      ingest.geoip.downloader.enabled: "false"
      slm.history_index_enabled: "false"
      # The built-in templates reserve names such as logs-*-* for data streams.
      stack.templates.enabled: "false"
volumes:
  unused: # stands in for the shared folder when ES_REPO_ROOT is not set
