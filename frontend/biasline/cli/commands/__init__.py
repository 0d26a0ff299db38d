"""A module for each command or group. Heavy imports are inside functions, to keep --help quick."""
