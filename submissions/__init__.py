"""The prediction file: read, validate, write; and the HTTP client that sends it."""
