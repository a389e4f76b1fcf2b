"""Questions about the future of a network: where it will be, when it gets somewhere, and what comes next."""
