"""Scores for captions, attention and boxes."""
