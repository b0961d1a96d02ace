"""Routes and beliefs, which the scripts and every version of the features share."""
