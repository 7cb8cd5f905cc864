"""`artn suite`: measures `adapt`, or compares methods, on pairs of labelled domains."""
