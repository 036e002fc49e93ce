"""The processes in which Python and Node functions run."""
