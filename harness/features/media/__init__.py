"""Turning a picture, a recording or a text into a vector. Nothing here learns from any row."""
