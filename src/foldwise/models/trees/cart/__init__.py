"""Classification and regression trees (Breiman and others, 1984), with the controls of rpart."""
