"""What every recipe needs around its loop: a folder, checkpoints, logs and a device."""
