"""The tables and figures of the papers, as resumable sweeps."""
