"""Training on many kinds of game at once: each is dealt under rules and on a board of its own."""
