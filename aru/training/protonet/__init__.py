"""Train the protonet's encoder in episodes, in TensorFlow, and export it to ONNX."""
