"""What players compute from a board and an observation: routes, beliefs, features of actions."""
