"""What a change asks for, from git and the config alone. Nothing here runs code."""
