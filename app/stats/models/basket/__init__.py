"""The model `kind: basket`: response rates in several types that borrow from each other, by quadrature."""
