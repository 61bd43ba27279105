"""Training the heads of the deep trackers."""
