"""Reading the graphs that researchers have."""
