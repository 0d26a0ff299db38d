"""The command line; the only place that starts the API, the dashboard and workers together."""
