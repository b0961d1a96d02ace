"""The features that policy files of format 2 read. Only the loader of those files imports this."""
