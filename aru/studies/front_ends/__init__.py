"""The front ends of thesis 5.2, as Keras layers from samples to what a network sees."""
