"""`cache(path)`: what a cache is known by, and how it is built and found."""
