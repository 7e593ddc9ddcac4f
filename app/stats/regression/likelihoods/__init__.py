"""The likelihoods. Each takes a matrix with a row for each cell of data and a column for each coefficient."""
