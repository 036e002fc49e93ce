"""GitHub's side of things: the event, the comment, the job summary and annotations."""
