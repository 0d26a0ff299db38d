"""Reading users' text files, tables and archives."""
