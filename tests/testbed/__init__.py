"""What tests and benchmarks share: stand-ins for devices and files, and the measuring of models."""
