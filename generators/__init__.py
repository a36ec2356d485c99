"""Everything that makes a pack: HypNF, importers, splits and negative sets."""
