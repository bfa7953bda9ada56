"""Plan the fits, run them, select and infer. Numbers come out, and `report` puts them in words."""
