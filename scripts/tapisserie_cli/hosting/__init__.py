"""What both front ends share: a game in progress, its seats and its save."""
