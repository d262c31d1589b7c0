# A throwaway Elasticsearch without security, for the tests and for trying eskit.
services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ES_VERSION:-9.5.2}
    ports:
      - "127.0.0.1:${ES_PORT:-9200}:9200"
    environment:
      ES_JAVA_OPTS: -Xms512m -Xmx512m
      cluster.name: eskit-test
      node.name: node-1
      discovery.type: single-node
      path.repo: /tmp/snapshots
      xpack.security.enabled: "false"
      xpack.ml.enabled: "false"
      # The default percentages would block writes on a large disk that is nearly full.
      cluster.routing.allocation.disk.watermark.low: 30mb
      cluster.routing.allocation.disk.watermark.high: 20mb
      cluster.routing.allocation.disk.watermark.flood_stage: 10mb
      # Tests expect an empty cluster, so it must not make indices of its own.
      cluster.deprecation_indexing.enabled: "false"
      indices.lifecycle.history_index_enabled: "false"
      ingest.geoip.downloader.enabled: "false"
      slm.history_index_enabled: "false"
      # The built-in templates reserve names such as logs-*-* for data streams.
      stack.templates.enabled: "false"
