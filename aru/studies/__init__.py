"""The papers' comparisons. They build on the rest of aru, and only the command line imports them."""
