"""Plans, the gate that they pass, and the journal of what was sent."""
