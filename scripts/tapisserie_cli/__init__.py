"""The `tapisserie` command. Its flags are public; its modules are not."""
