"""History as a reader sees it: tables, charts, badges and the branch's README."""
