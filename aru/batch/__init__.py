"""A run into an output folder: what is left to do, the workers, and the writing of clips and rows."""
