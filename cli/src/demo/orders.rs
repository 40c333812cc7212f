//! The demo shop's orders, in SQLite and a log. Its pages show nothing of the three bugs planted here.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::Edition;

const WRAP_CENTS: i64 = 400;
/// Amounts are in cents.
const SET_UP: &str = "
    CREATE TABLE IF NOT EXISTS orders (
        id INTEGER PRIMARY KEY, email TEXT NOT NULL, price INTEGER NOT NULL, discount INTEGER NOT NULL,
        wrapping INTEGER NOT NULL, paid INTEGER NOT NULL, state TEXT NOT NULL)";
const INSERT: &str = "
    INSERT INTO orders VALUES ((SELECT coalesce(max(id), 1000) + 1 FROM orders), ?, ?, ?, ?, ?, 'packed')";

pub struct Orders {
    edition: Edition,
    database: Mutex<Connection>,
    log: Option<File>,
}

pub struct Basket<'a> {
    pub email: &'a str,
    pub prices: &'a [i64],
    pub percent_off: i64,
    pub is_wrapped: bool,
}

impl Orders {
    /// Without a folder, they are kept in memory.
    pub(super) fn open(edition: Edition, folder: Option<&Path>) -> Result<Self, Box<dyn Error>> {
        folder.map(std::fs::create_dir_all).transpose()?;
        let database =
            folder.map_or_else(Connection::open_in_memory, |it| Connection::open(it.join("shop.db")))?;
        database.execute_batch(SET_UP)?;
        let log =
            folder.map(|folder| File::options().create(true).append(true).open(folder.join("shop.log")));
        Ok(Self { edition, database: database.into(), log: log.transpose()? })
    }

    pub fn place(&self, basket: &Basket<'_>, trace: &str) -> Result<Value, Box<dyn Error>> {
        let is_planted = self.edition == Edition::Planted;
        let price: i64 = basket.prices.iter().sum();
        // Planted: the coupon that the cart accepted is not applied.
        let discount = if is_planted { 0 } else { (price * basket.percent_off + 49) / 100 };
        let wrapping = if basket.is_wrapped { WRAP_CENTS } else { 0 };
        // Planted: in an order of several items, the first is charged twice.
        let excess = if is_planted && basket.prices.len() > 1 { basket.prices[0] } else { 0 };
        let total = price - discount + wrapping;

        let database = self.database.lock();
        database.execute(INSERT, params![basket.email, price, discount, wrapping, total + excess])?;
        let number = database.last_insert_rowid();
        // Planted: an order is packed before it is paid for.
        let states =
            ["created", "paid", "packed"].into_iter().filter(|state| !is_planted || *state != "paid");
        for (mut log, state) in self.log.iter().cycle().zip(states) {
            let time = humantime::format_rfc3339_millis(SystemTime::now());
            log.write_all(format!("{time} trace={trace} order={number} state={state}\n").as_bytes())?;
        }
        Ok(json!({"number": number, "total": Decimal::new(total, 2).to_string()}))
    }
}
