"""Statistics over results: correlations, intervals, and bands across seeds."""
