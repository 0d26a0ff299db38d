"""The commands and their flags. Each imports its code when it runs, so that --help is quick."""
