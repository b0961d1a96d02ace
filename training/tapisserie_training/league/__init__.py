"""Self-play PPO: rollouts, GAE, the loss and the opponent pool."""
