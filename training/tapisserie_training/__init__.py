"""Training for Tapisserie: the network, the MaskablePPO recipe and the self-play league."""
