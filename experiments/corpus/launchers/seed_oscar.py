# mypy: disable-error-code="import-not-found, import-untyped"
"""The goods, offers and orders of the Oscar shop. `run_site.py` calls `seed`."""

import io
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.files.base import ContentFile
from django.core.management import call_command
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.checkout.calculators import OrderTotalCalculator
from oscar.apps.order.utils import OrderCreator
from oscar.apps.partner.strategy import Selector
from oscar.apps.shipping.methods import Free
from PIL import Image

# Title, category, colour of the picture, price, and the number in stock: one, or one for each size.
GOODS: tuple[tuple[str, str, str, str, int | dict[str, int]], ...] = (
    ("Enamel kettle", "Cookware > Kettles", "teal", "34.00", 12),
    ("Cast iron pan", "Cookware > Pans", "dimgray", "42.50", 3),
    ("Copper saucepan", "Cookware > Pans", "peru", "89.00", 0),
    ("Bread knife", "Tools", "silver", "18.90", 25),
    ("Pepper mill", "Tools", "sienna", "14.00", 40),
    ("Linen apron", "Textiles", "olive", "24.00", {"Small": 6, "Medium": 9, "Large": 0}),
    ("Oven gloves", "Textiles", "tomato", "11.50", {"Small": 14, "Large": 2}),
)


def seed(admin: Any) -> None:
    """Stock the shop, and give it a review, two offers, a page and two orders."""
    call_command("oscar_populate_countries")
    # Oscar would link to its stand-in picture, from outside the copy.
    shutil.copy(finders.find("oscar/img/image_not_found.jpg"), settings.MEDIA_ROOT)
    kettle, pan, _, knife, *_ = _stock()
    _offers()
    _create("order.ShippingEventType", name="Dispatched")
    _create("order.PaymentEventType", name="Paid")
    page = _create("flatpages.FlatPage", url="/delivery/", title="Delivery", content="We post on weekdays.")
    page.sites.add(settings.SITE_ID)

    maria = apps.get_model("auth.User").objects.create_user("maria", "maria@example.com", first_name="Maria")
    review = {"score": 4, "title": "Boils fast", "body": "The handle gets a little warm."}
    _create("reviews.ProductReview", product=kettle, user=maria, **review)
    _order(maria, [kettle, knife])
    _order(admin, [pan])
    call_command("rebuild_index", interactive=False)


def _stock() -> list[Any]:
    partner = _create("partner.Partner", name="Harbour warehouse")
    kitchenware = _create("catalogue.ProductClass", name="Kitchenware")
    clothing = _create("catalogue.ProductClass", name="Clothing")
    sizes = _create("catalogue.AttributeOptionGroup", name="Sizes")
    options = {name: sizes.options.create(option=name) for name in ("Small", "Medium", "Large")}
    size = clothing.attributes.create(name="Size", code="size", type="option", option_group=sizes)

    def shelve(product: Any, price: str, count: int) -> None:
        numbers = {"price": Decimal(price), "num_in_stock": count, "low_stock_threshold": 2}
        product.stockrecords.create(partner=partner, partner_sku=f"CP-{product.pk}", **numbers)

    products = []
    for title, category, colour, price, stock in GOODS:
        product = _create(
            "catalogue.Product",
            title=title,
            description=f"<p>Our {title.lower()} comes with a five-year guarantee.</p>",
            product_class=kitchenware if isinstance(stock, int) else clothing,
            structure="standalone" if isinstance(stock, int) else "parent",
        )
        _create("catalogue.ProductCategory", product=product, category=create_from_breadcrumbs(category))
        picture = io.BytesIO()
        Image.new("RGB", (400, 400), colour).save(picture, "JPEG")
        product.images.create(original=ContentFile(picture.getvalue(), f"{product.slug}.jpg"))
        if isinstance(stock, int):
            shelve(product, price, stock)
        else:
            for name, count in stock.items():
                variant = product.children.create(title=f"{title}, {name.lower()}", structure="child")
                size.save_value(variant, options[name])
                shelve(variant, price, count)
        products.append(product)
    return products


def _offers() -> None:
    def offer(name: str, kind: str, goods: Any, count: int, percent: int) -> Any:
        condition = _create("offer.Condition", range=goods, type="Count", value=count)
        benefit = _create("offer.Benefit", range=goods, type="Percentage", value=percent)
        return _create(
            "offer.ConditionalOffer", name=name, offer_type=kind, condition=condition, benefit=benefit
        )

    tools = _create("offer.Range", name="Tools", is_public=True)
    tools.included_categories.add(create_from_breadcrumbs("Tools"))
    offer("A fifth off two tools", "Site", tools, count=2, percent=20)

    everything = _create("offer.Range", name="Everything", includes_all_products=True)
    dates = {
        "start_datetime": datetime(2020, 1, 1, tzinfo=UTC),
        "end_datetime": datetime(2099, 1, 1, tzinfo=UTC),
    }
    voucher = _create("voucher.Voucher", name="Newsletter", code="KETTLE10", **dates)
    voucher.offers.add(offer("A tenth off for readers", "Voucher", everything, count=1, percent=10))


def _order(user: Any, products: list[Any]) -> None:
    basket = _create("basket.Basket", owner=user)
    basket.strategy = Selector().strategy(user=user)
    for product in products:
        basket.add_product(product)
    place = {"line1": "4 Quay Street", "line4": "Whitby", "postcode": "YO21 1DN", "country_id": "GB"}
    address = _create("order.ShippingAddress", first_name="Maria", last_name="Lund", **place)
    charge = Free().calculate(basket)
    total = OrderTotalCalculator().calculate(basket, charge)
    OrderCreator().place_order(basket, total, Free(), charge, user=user, shipping_address=address)
    basket.submit()


def _create(model: str, **fields: Any) -> Any:
    return apps.get_model(model).objects.create(**fields)
