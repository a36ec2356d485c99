"""From streams of events to next-link packs."""
