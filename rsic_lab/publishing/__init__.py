"""Puts the app, a gallery or a checkpoint where others can use it."""
