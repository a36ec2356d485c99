"""The HypNF paper's five models, for the link and the node task."""
