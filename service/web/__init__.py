"""The HTTP side: the API, the pages, the Hub's download routes and monitoring."""
