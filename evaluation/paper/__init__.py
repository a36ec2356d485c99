"""From scores to the tables and figures of a paper, with or without a server."""
