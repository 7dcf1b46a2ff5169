"""Five published methods, to compare the default with. Nothing outside this package depends on them."""
