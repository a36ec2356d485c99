"""Reference models: a pack in, predictions out. Only the oracle sees sealed data."""
