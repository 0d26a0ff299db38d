"""Data in, Plotly figures out. Nothing here does I/O."""
