"""What the commands that copy an index have in common."""
