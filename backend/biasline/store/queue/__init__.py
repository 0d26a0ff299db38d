"""The job queue: submitting jobs, leasing them, and the workers that take them."""
