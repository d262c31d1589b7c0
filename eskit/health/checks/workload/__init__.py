"""What clients do to the cluster: uneven load, costly searches and waste."""
