"""The methods that DCASE Task 5 tasks are run with: the protonet, and its baselines."""
