"""What must not get out: secrets, what the code printed, and sealed cases."""
