"""Two names that the report imports from here. Nothing in this package does."""

from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP as CLEAR_MEMBERSHIP
from bayesdial.directional.results.fitted import FittedMixture as FittedMixture
