"""Follow sequences while their rows arrive: intake, then feed, perhaps windows, and then beliefs."""
