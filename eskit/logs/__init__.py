"""Reading the log files of Elasticsearch and OpenSearch, in bounded memory."""
