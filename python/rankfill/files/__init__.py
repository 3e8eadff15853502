"""Users' files: what their cells mean as a matrix, and writing results.

Each module is imported where it is needed, since most bring pandas or an extra with them.
"""
