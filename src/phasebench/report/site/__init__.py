"""The static site: our pages, with asv's viewer beside them."""
