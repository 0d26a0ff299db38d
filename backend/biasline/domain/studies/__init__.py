"""Studies, their arms and runs, and requests about them."""
