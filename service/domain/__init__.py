"""What the server does, apart from HTTP: teams, entries, versions, boards and publishing."""
