"""The one loop that drives a model over a pack, for users' models and baselines alike."""
