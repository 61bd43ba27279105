"""From pixels and frames to real positions, speeds and accelerations."""
