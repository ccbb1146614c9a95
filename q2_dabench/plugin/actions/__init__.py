"""The actions, by family. Each module has a `register`."""
