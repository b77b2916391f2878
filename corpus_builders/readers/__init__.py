"""One reader for each format that raw text comes in."""
