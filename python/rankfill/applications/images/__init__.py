"""Filling and compressing images."""
