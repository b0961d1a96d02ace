"""What a critic reads: features of whole games, with every card face up."""
