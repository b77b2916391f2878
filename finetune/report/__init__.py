"""From the outcome of a comparison to its verdict, as a page, Markdown, LaTeX, JSON and a table for the terminal."""
