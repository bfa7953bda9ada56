"""Random forests and extra trees, and the binned ensemble that boosting shares with them."""
