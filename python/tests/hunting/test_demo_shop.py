"""Each bug of the demo shop shows after its fewest steps, and the same steps are fine in the twin."""

from contextlib import closing

import pytest

import domgym
from support.actions import find
from support.shell import demo_shop

CART = ['click button "Add to cart"', 'click link "Cart']
CHECKOUT = [*CART, 'click link "Checkout"']
BUYER = [f'type into textbox "{name}"' for name in ["Full name", "Email", "Address"]]
BUGS = [
    ("exception", ["select in", 'select "Best rated"']),
    ("broken-link", ['click link "Returns"']),
    ("server-error", ["type into", "press Enter in"]),
    ("exception", [*CART, 'click button "Remove"']),
    ("hang", [*CART, 'click button "Estimate delivery"']),
    ("rejection", [*CART, 'type into textbox "Coupon"', 'click button "Apply"']),
    ("invariant", [*CHECKOUT, 'click checkbox "Gift wrap']),
    ("blank-page", [*CHECKOUT, 'click link "See offers"']),
    ("server-error", [*CHECKOUT, *BUYER, 'click button "Place order"', 'click button "Track parcel"']),
]


@pytest.mark.parametrize("healthy", [False, True])
def test_each_bug_shows_at_its_last_step_and_only_where_planted(healthy: bool) -> None:
    ids = set()
    settings = {"invariants": [{"never": "$NaN"}], "data": {"search": ["piano"], "coupon": ["FREE"]}}
    with demo_shop(*["--healthy"] * healthy) as url, closing(domgym.ExploreEnv(url, **settings)) as env:
        for kind, steps in BUGS:
            assert not env.reset(seed=1)[1]["signals"]
            signals = [env.step(find(env, words))[4]["signals"] for words in steps]
            kinds = [[signal["kind"] for signal in step] for step in signals]
            assert kinds == [[]] * (len(steps) - 1) + [[] if healthy else [kind]], steps
            ids |= {signal["id"] for signal in signals[-1]}
    assert len(ids) == (0 if healthy else len(BUGS))
