"""Making commands from declarations, and running them."""
