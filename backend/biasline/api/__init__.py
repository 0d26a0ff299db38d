"""The HTTP service under /api/v1: one router per resource."""
