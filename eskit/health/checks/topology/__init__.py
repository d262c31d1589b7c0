"""What the loss of one zone, machine or node would take away."""
