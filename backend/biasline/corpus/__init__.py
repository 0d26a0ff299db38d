"""Reading, tokenising and counting text. Knows no SQL, HTTP service, job engine or torch."""
