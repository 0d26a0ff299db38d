"""Writing results, and reading them as series, exports and bundles."""
