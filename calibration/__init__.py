"""How often Biasline's verdicts are wrong, on generated cases whose truth is known."""
