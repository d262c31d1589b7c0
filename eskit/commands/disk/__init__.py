"""`eskit disk`."""
