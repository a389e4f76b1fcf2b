"""Structure search and exact inference. Knows no distribution: scores and tests are passed in."""
