"""What earlier releases stored, as it was meant. Only the code that opens files imports this."""
