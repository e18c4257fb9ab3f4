"""What a run leaves behind: the ledger, the clips, and the tables made from them."""
