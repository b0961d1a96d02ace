"""The recipe that trains with sb3-contrib's MaskablePPO."""
