"""Files, image folders, stacks, cameras and arrays as Frames; and writing video."""
