"""`causalbert study`: from raw text to a report, as one recipe says."""
