"""What players work out for themselves: routes on a board, and beliefs about the cards."""
