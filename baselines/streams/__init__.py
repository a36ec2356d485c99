"""Baselines for temporal and next-link packs that need no torch."""
