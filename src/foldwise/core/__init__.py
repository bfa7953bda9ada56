"""What every package shares: the table, the task, predictions, options, errors and formatting."""
