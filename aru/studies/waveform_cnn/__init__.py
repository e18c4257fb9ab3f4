"""The CNN behind any of the front ends, in one ONNX network."""
