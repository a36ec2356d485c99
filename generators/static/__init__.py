"""Link and node tasks on static graphs, generated or imported."""
