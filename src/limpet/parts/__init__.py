"""What trackers are made of. Parts know nothing of trackers or files."""
