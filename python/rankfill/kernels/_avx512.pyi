from rankfill.kernels._baseline import *  # noqa: F403
