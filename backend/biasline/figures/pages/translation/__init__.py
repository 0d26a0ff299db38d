"""The page of a translation study."""
