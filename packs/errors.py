"""Where release 0.1.0 kept the errors. New code imports them from `linkboard.errors`."""

from ..errors import *  # noqa: F403
