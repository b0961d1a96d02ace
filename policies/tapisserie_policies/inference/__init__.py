"""Who holds the hidden cards: predictors, and their score."""
