"""Produces the captioners and the detector."""
