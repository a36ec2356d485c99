"""The five neural models of Poursafaei et al. (2022), on one loop, clock and neighbour index."""
