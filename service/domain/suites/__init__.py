"""Suites: several packs under one board. With dates and rules, one is a challenge."""
