"""From a table and its metadata to one validated study."""
