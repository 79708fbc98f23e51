"""What `make bench` runs. doc/performance.md gives the methods."""
