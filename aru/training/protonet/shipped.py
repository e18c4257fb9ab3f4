"""`python -m aru.training.protonet.shipped DATA`."""

from runpy import run_module

if __name__ == "__main__":
    run_module("aru.detectors.protonet.training.shipped", run_name="__main__")
