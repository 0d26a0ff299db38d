"""Reading uploaded checkpoints in a child process, under a memory and a time cap."""
