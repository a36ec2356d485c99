"""What a graph or a stream looks like, in figures and in plots."""
