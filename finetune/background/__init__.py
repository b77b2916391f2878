"""Background knowledge: what a corpus says about a candidate's cause and effect."""
