"""Other benchmarks' folders, read as their authors ship them."""
