//! The demo shop's server. The cart and the visitor's reviews live in the browser, and no page depends on
//! earlier orders.
//!
//! Three bugs are planted here, and fifteen in `demo/js/helpers.planted.js`. Three more, which no
//! page shows, are in `orders.rs`.

use std::sync::{Arc, LazyLock};

use axum::extract::{Path, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use domgym_env::Invariant;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Edition;
use super::orders::{Basket, Orders};

pub const PLANTED_BUGS: usize = 18;
const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 11] = [
    ("/", HTML, include_str!("../../demo/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../../demo/style.css")),
    ("/pictures.svg", "image/svg+xml", include_str!("../../demo/pictures.svg")),
    ("/js/api.js", SCRIPT, include_str!("../../demo/js/api.js")),
    ("/js/cart.js", SCRIPT, include_str!("../../demo/js/cart.js")),
    ("/js/catalog.js", SCRIPT, include_str!("../../demo/js/catalog.js")),
    ("/js/checkout.js", SCRIPT, include_str!("../../demo/js/checkout.js")),
    ("/js/dom.js", SCRIPT, include_str!("../../demo/js/dom.js")),
    ("/js/main.js", SCRIPT, include_str!("../../demo/js/main.js")),
    ("/js/reviews.js", SCRIPT, include_str!("../../demo/js/reviews.js")),
    ("/js/store.js", SCRIPT, include_str!("../../demo/js/store.js")),
];
const COUPON: (&str, u32) = ("SAVE20", 20);

static PRODUCTS: LazyLock<Vec<Product>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../demo/products.json")).expect("the catalog is valid")
});
static REVIEWS: LazyLock<Vec<Review>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../demo/reviews.json")).expect("the reviews are valid")
});

pub(super) fn router(edition: Edition, orders: Orders) -> Router {
    let orders = Arc::new(orders);
    let helpers = match edition {
        Edition::Planted => include_str!("../../demo/js/helpers.planted.js"),
        Edition::Healthy => include_str!("../../demo/js/helpers.js"),
    };
    let mut router = Router::new()
        .route("/api/products", get(search))
        .route("/api/coupons", get(coupon))
        .route("/api/reviews", get(reviews).post(accept_review))
        .route("/api/orders", post(async move |headers, body| order(&orders, &headers, body)))
        .route("/api/orders/{number}/parcel", get(parcel));
    for (path, kind, text) in FILES.into_iter().chain([("/js/helpers.js", SCRIPT, helpers)]) {
        router = router.route(path, get(([(CONTENT_TYPE, kind)], text)));
    }
    // Planted: the page has moved, and the footer's link has not.
    let returns = if edition == Edition::Planted { "/help/returns" } else { "/returns" };
    router
        .route(returns, get(Html(include_str!("../../demo/returns.html"))))
        .fallback((StatusCode::NOT_FOUND, Html(include_str!("../../demo/missing.html"))))
        .with_state(edition)
}

/// What the shop's owner would put in the configuration.
pub fn invariant() -> Invariant {
    Invariant { name: Some("every price is a number".into()), never: Some("$NaN".into()), holds: None }
}

type Reply = Result<Json<Value>, (StatusCode, &'static str)>;

#[derive(Serialize, Deserialize)]
struct Product {
    id: String,
    name: String,
    note: String,
    cents: u32,
    ratings: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Review {
    product: String,
    name: String,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    stars: Option<u8>,
}

#[derive(Deserialize)]
struct Text {
    #[serde(default)]
    q: String,
}

#[derive(Deserialize)]
struct Order {
    name: String,
    email: String,
    address: String,
    items: Vec<String>,
    #[serde(default)]
    coupon: String,
    #[serde(default)]
    wrap: bool,
}

async fn search(State(edition): State<Edition>, Query(Text { q }): Query<Text>) -> Reply {
    let wanted = q.trim().to_lowercase();
    let matches =
        |product: &&Product| format!("{} {}", product.name, product.note).to_lowercase().contains(&wanted);
    let products: Vec<_> = PRODUCTS.iter().filter(matches).collect();
    let cheapest = products.iter().map(|product| product.cents).min();
    // Planted: a search that matches nothing has no lowest price.
    if cheapest.is_none() && edition == Edition::Planted {
        return Err((StatusCode::INTERNAL_SERVER_ERROR, "no minimum of an empty list"));
    }
    Ok(Json(json!({"products": products, "cheapest": cheapest})))
}

async fn coupon(Query(Text { q }): Query<Text>) -> Reply {
    let (code, percent) = COUPON;
    if !q.trim().eq_ignore_ascii_case(code) {
        return Err((StatusCode::NOT_FOUND, "No such coupon"));
    }
    Ok(Json(json!({"code": code, "percent": percent})))
}

async fn reviews(Query(Text { q }): Query<Text>) -> Json<Value> {
    let reviews: Vec<_> = REVIEWS.iter().filter(|review| q.is_empty() || review.product == q).collect();
    Json(json!(reviews))
}

/// Checks a review, and hands it back for the browser to keep.
async fn accept_review(Json(review): Json<Review>) -> Reply {
    let (name, text) = (review.name.trim().to_owned(), review.text.trim().to_owned());
    if name.is_empty() || text.is_empty() {
        return Err((StatusCode::UNPROCESSABLE_ENTITY, "Please fill in every field"));
    }
    let review = Review { name, text, ..review };
    Ok(Json(json!(review)))
}

fn order(orders: &Orders, headers: &HeaderMap, Json(order): Json<Order>) -> Reply {
    if [&order.name, &order.email, &order.address].iter().any(|field| field.trim().is_empty()) {
        return Err((StatusCode::UNPROCESSABLE_ENTITY, "Please fill in every field"));
    }
    let price = |id: &String| Some(PRODUCTS.iter().find(|product| product.id == *id)?.cents.into());
    let prices =
        order.items.iter().map(price).collect::<Option<Vec<_>>>().filter(|prices| !prices.is_empty());
    let prices = prices.ok_or((StatusCode::UNPROCESSABLE_ENTITY, "Please check your cart"))?;
    let percent_off = if order.coupon == COUPON.0 { COUPON.1.into() } else { 0 };
    let basket = Basket { email: &order.email, prices: &prices, percent_off, is_wrapped: order.wrap };
    let trace = headers.get("x-trace-id").and_then(|value| value.to_str().ok()).unwrap_or("-");
    let placed =
        orders.place(&basket, trace).map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "The till is closed"))?;
    Ok(Json(placed))
}

async fn parcel(State(edition): State<Edition>, Path(number): Path<u32>) -> Reply {
    match edition {
        // Planted: an order that was only just placed has no carrier yet.
        Edition::Planted => Err((StatusCode::INTERNAL_SERVER_ERROR, "the order has no carrier")),
        Edition::Healthy => Ok(Json(json!({"status": format!("Order {number} is being packed.")}))),
    }
}
