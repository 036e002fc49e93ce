"""What the readers of suites, config and replies share."""
