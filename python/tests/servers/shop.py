"""`shop.py PORT [threads|forks]`: a shop with two bugs behind one route. Tests find lines by comment."""

import logging
import socketserver
import sys
import time
from wsgiref.simple_server import WSGIServer, make_server

HOME = """<a href=/about>About</a> <a href=/stock>Stock</a> <form method=post action=/pay>
<button name=how value=card>Card</button> <button name=how value=cash>Cash</button></form>"""


def pay(how):
    if how == "card":
        return {}["card"]  # card
    return 1 / 0  # cash


def refund():
    return "refunded"  # never


def page(environ):
    path = environ["PATH_INFO"]
    if path == "/pay":
        return pay(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])).decode()[4:])
    if path == "/stock":
        try:
            raise ValueError(f"no stock for {environ.get('HTTP_X_KEY')}")  # logged
        except ValueError:
            logging.exception("counting failed")
    if path == "/about":
        return "<h1>About</h1><a href=/>Home</a>"  # about
    return HOME


def shop(environ, start_response):
    body = page(environ).encode()
    start_response("200 OK", [("Content-Type", "text/html"), ("Content-Length", str(len(body)))])
    yield body
    if environ["PATH_INFO"] == "/about":
        time.sleep(0.08)
        logging.debug("the browser has had its answer for a while")  # late


kind = socketserver.ForkingMixIn if "forks" in sys.argv else socketserver.ThreadingMixIn
make_server("127.0.0.1", int(sys.argv[1]), shop, type("Server", (kind, WSGIServer), {})).serve_forever()
