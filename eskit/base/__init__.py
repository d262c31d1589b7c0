"""What every part of eskit needs, and knows nothing of clusters."""
