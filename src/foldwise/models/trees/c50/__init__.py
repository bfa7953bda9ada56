"""C5.0: its tree, its rules and its boosting."""
