"""Small apps on the test server, each for one kind of test."""
