"""The temporal task: splits, steps and negatives of a stream of events."""
