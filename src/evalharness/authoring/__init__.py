"""Help with writing suites: init, demo, audit, draft and import."""
