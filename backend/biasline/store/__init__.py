"""Tables, queries, blobs and job submission."""
