"""Observations spread over Dask workers. Dask itself is imported on first use."""

from rankfill.distributed.loading import from_dask

__all__ = ["from_dask"]
