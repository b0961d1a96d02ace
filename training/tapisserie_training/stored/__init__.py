"""All that exists only so that earlier releases' runs and configs open. Only loaders import it."""
