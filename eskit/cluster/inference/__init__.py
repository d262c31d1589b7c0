"""What no server says, worked out from what it does say."""
