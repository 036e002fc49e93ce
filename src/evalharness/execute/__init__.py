"""Makes the calls that the gate asks for: sessions, turns, retries and grades."""
