"""Games as rows of an array, and what is read from them: positions, events, a seat's view."""
