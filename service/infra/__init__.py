"""What the server stands on: its settings, database, file storage and broker."""
