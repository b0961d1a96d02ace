"""The game for agents that read: prompts, answers, a player and an environment."""
