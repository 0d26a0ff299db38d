"""One module per measure: pure functions of a model and an axis."""
