# mypy: disable-error-code="import-not-found, import-untyped"
"""`tracd`, with two socket settings that it has no options for."""

from trac.web import standalone

if __name__ == "__main__":
    # tracd writes headers and body apart, which costs 40 ms a request under Nagle's algorithm.
    standalone.TracHTTPRequestHandler.disable_nagle_algorithm = True
    standalone.TracHTTPServer.request_queue_size = 128
    standalone.main()
