"""The HypNF model of Aliakbarisani et al. (arXiv 2406.02772), and packs made from it."""
