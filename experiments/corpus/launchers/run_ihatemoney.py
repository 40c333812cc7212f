# mypy: disable-error-code="import-not-found, import-untyped"
"""`run_ihatemoney.py seed|PORT`: create or serve the I Hate Money database in the current folder."""

import functools
import sys
from pathlib import Path

import email_validator
import waitress
from ihatemoney.currency_convertor import CurrencyConverter
from ihatemoney.models import Project
from ihatemoney.run import create_app


class Settings:
    """What differs from the app's defaults."""

    SQLALCHEMY_DATABASE_URI = f"sqlite:///{Path.cwd() / 'budget.db'}"
    SECRET_KEY = "corpus"
    SESSION_COOKIE_SECURE = False
    MAIL_SUPPRESS_SEND = True
    RATELIMIT_ENABLED = False


def main() -> None:
    """Cut the app off from the network, then seed or serve it."""
    # Replaced first, since earlier releases fetch the rates even to list the currencies.
    rates = {CurrencyConverter.no_currency: 1.0, "USD": 1.0, "EUR": 0.9, "GBP": 0.8, "JPY": 150.0}
    CurrencyConverter.get_rates = lambda _converter: rates
    # Every currency on offer needs a rate, or choosing it would be a 500 of our own making.
    rates |= dict.fromkeys(CurrencyConverter().get_currencies(), 1.0) | rates
    # The invitation form would look each address up in the DNS.
    email_validator.validate_email = functools.partial(
        email_validator.validate_email, check_deliverability=False
    )

    app = create_app(Settings, instance_path=str(Path.cwd()))
    if sys.argv[1] == "seed":
        with app.app_context():
            Project.create_demo_project()
    else:
        waitress.serve(app, host="127.0.0.1", port=int(sys.argv[1]))


if __name__ == "__main__":
    main()
