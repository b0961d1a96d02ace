"""The compiled code behind `features_v2`."""
