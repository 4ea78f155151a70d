"""The makers of everything in models/."""
