"""One set of predictions, judged on rows that the model never saw: numbers and findings, and no page."""
