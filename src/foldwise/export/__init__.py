"""A model in another form: as SQL, or as a table of points."""
