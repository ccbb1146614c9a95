"""The simulators that are fitted to a template."""
