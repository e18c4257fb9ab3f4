"""Train, prune and quantise the CNN, in TensorFlow."""
