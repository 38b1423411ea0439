"""Annotation: the store, what is put into it, and what comes out."""
