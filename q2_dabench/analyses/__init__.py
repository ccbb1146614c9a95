"""What users call, and the steps that only they need."""
