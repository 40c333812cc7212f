"""One module for each app with a server, and one for the static apps."""
