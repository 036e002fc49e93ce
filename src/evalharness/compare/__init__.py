"""Base against head: checkouts, pairing, statistics and the gate."""
