"""The server: API and pages, database, storage, jobs, and publishing to the Hub."""
