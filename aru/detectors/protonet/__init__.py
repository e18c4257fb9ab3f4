"""The protonet: an encoder, and the targets that are enrolled with it from a few examples."""
