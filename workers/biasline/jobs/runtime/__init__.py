"""How any job is run: the worker, its pools and its child processes."""
