"""`artn suite`: runs `adapt` on a list of labelled pairs of domains, and on variants of them."""
