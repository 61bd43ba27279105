"""Running trackers over a source."""
