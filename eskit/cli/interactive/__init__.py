"""What takes a person at a terminal."""
