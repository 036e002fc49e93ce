"""Which calls to make next, and what they add up to. Nothing here runs or reads."""
