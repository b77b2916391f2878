"""From dumps and crawls to corpora of NSP documents."""
