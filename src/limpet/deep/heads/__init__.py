"""The small networks that are trained here, on the frozen backbone."""
