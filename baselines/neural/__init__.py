"""Baselines that train, on PyTorch. Import these only after checking for the `models` extra."""
