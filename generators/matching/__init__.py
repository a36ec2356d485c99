"""Fitting HypNF to a real graph, to learn which of a board's cells it resembles."""
