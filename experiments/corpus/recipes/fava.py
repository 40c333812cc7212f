"""Fava: reports on a year of household accounts."""

from ..app import HOST, App, Home, Recipe
from ..tools import install_app, launcher, site_packages, write_files

OPENING = """\
option "title" "Household"
option "operating_currency" "EUR"

2025-01-01 commodity EUR
2025-01-01 commodity FUND
2025-01-01 open Assets:Bank
2025-01-01 open Assets:Savings
2025-01-01 open Liabilities:Card
2025-01-01 open Income:Salary
2025-01-01 open Expenses:Rent
2025-01-01 open Expenses:Food:Groceries
2025-01-01 open Expenses:Travel
2025-01-01 custom "budget" Expenses:Food:Groceries "monthly" 300.00 EUR
2025-01-01 query "spending" "SELECT account, sum(position) WHERE account ~ 'Expenses' GROUP BY account"
2025-03-02 note Liabilities:Card "Asked for a higher limit"
2025-07-10 event "location" "Lisbon"

2025-07-09 * "Coast Rail" "Tickets to Lisbon" #holiday
  Expenses:Travel  184.00 EUR
  Liabilities:Card
"""


def _month(month: int) -> str:
    prefix = f"2025-{month:02}"
    price = 50 + month * 7 % 11
    return f"""
{prefix}-01 * "Harbour Works" "Salary"
  Assets:Bank  2800.00 EUR
  Income:Salary

{prefix}-03 * "Elm Street Homes" "Rent"
  Expenses:Rent  950.00 EUR
  Assets:Bank

{prefix}-14 * "Corner Market" "Groceries"
  Expenses:Food:Groceries  {240 + month * 37 % 90}.50 EUR
  Liabilities:Card

{prefix}-20 price FUND {price}.00 EUR
{prefix}-20 * "Savings plan"
  Assets:Savings  4 FUND {{{price}.00 EUR}}
  Assets:Bank
"""


def _install(app: App) -> None:
    home = app.home
    install_app(app, "beanquery==0.2.0")
    # This module lets a query open any file of the host as a table.
    (site_packages(home) / "beanquery" / "sources" / "csv.py").unlink()
    write_files(home.seed, {"household.beancount": OPENING + "".join(map(_month, range(1, 13)))})


def _command(home: Home, port: str) -> list[str]:
    # Read-only, because a line saved in the editor can load any Python module as a plugin.
    options = ["--read-only", "--host", HOST, "--port", port]
    return [str(home.python), launcher("serve_fava"), *options, "household.beancount"]


APP = App(
    name="fava",
    split="test",
    package="fava==1.30.16",
    start_path="/household/income_statement/",
    has_server=True,
    recipe=Recipe(_install, _command),
)
