"""What the league's critic reads. Shipped critics depend on it, so tests hold its columns."""
