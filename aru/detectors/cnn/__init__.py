"""The int8 CNN behind PCEN."""
