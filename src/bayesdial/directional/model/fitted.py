"""Where the report looks for the threshold of a clear membership."""

from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP as CLEAR_MEMBERSHIP
