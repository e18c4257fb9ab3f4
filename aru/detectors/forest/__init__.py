"""The random forest on AMPS and floor-relative features."""
