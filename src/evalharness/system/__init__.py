"""Git, processes, files and the terminal."""
