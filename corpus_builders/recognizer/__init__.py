"""Finds causes and effects in text."""
