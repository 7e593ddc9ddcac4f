"""One kind of plot a module. Each turns stored rows into `Figure`s."""
