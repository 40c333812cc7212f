use itertools::Itertools;

use super::changes::changes;
use super::format::{Kind, Pair};
use super::groups::Groups;
use super::items::{Item, Site};
use super::noise::Noise;

/// The groups of changes in screens that each have a route, and their texts in the runs old, new, old, new.
fn check(screens: &[(&str, [&str; 4])]) -> Vec<String> {
    let (mut noise, mut groups) = (Noise::default(), Groups::default());
    let read = |(route, runs): &(&str, [&str; 4])| {
        let items = |run: &str| run.split('|').map(|text| Item::new(Kind::Text, text.into())).collect_vec();
        let runs = runs.map(|run| noise.screen((*route).into(), items(run).into_iter()));
        for round in [0, 2] {
            noise.see(&Pair { old: &runs[round], new: &runs[round + 1] });
        }
        noise.learn(&runs[0], &runs[2]);
        noise.learn(&runs[1], &runs[3]);
        runs
    };
    for runs in screens.iter().map(read).collect_vec() {
        let rounds = [0, 2].map(|round| Pair { old: &runs[round], new: &runs[round + 1] });
        groups.add(changes(&rounds, &noise, false), &runs[0].route, 0, 0);
    }
    let side = |text: &Option<String>| text.clone().unwrap_or_default();
    let groups = groups.list.iter().map(|group| &group.changes);
    groups
        .map(|changes| changes.iter().map(|it| format!("{}>{}", side(&it.old), side(&it.new))).join("|"))
        .collect()
}

fn steady<'a>(route: &'a str, old: &'a str, new: &'a str) -> (&'a str, [&'a str; 4]) {
    (route, [old, new, old, new])
}

#[test]
fn what_varies_within_a_build_is_no_difference() {
    let screens = [
        ("/", ["Visit 7|Tip: rest", "Visit 90|Tip: walk", "Visit 8|Tip: walk", "Visit 91|Tip: rest"]),
        steady("/", "Visit 9|Tip: rest", "Visit 92|Tip: walk"),
        steady("/a", "Made 10:02:11 as 9f3a77b1|3 minutes ago", "Made 10:02:48 as 0c1d22e9|just now"),
        ("/b", ["Order A1", "Order B2", "Order A1|Order C3", "Order B2|Order D4"]),
    ];
    assert_eq!(check(&screens), [""; 0]);
}

#[test]
fn a_change_beside_noise_is_found() {
    let runs = ["Visit 7 costs $5", "Visit 90 costs $6", "Visit 8 costs $5", "Visit 91 costs $6"];
    assert_eq!(check(&[("/", runs)]), ["Visit 7 costs $5>Visit 90 costs $6"]);
}

#[test]
fn one_edit_is_one_group_and_two_are_two() {
    let screens = [
        steady("/a", "Tea by Acme Ltd|Total 3", "Tea by Acme Inc|Total 4"),
        steady("/b", "Milk by Acme Ltd|Top|Sale|Ends soon", "Milk by Acme Inc|Top"),
    ];
    let maker = "Tea by Acme Ltd>Tea by Acme Inc|Milk by Acme Ltd>Milk by Acme Inc";
    assert_eq!(check(&screens), [maker, "Total 3>Total 4", "Sale>|Ends soon>"]);
}

#[test]
fn another_order_counts_unless_it_varies() {
    assert_eq!(check(&[steady("/", "a|b", "b|a")]), ["a, then b>b, then a"]);
    assert_eq!(check(&[steady("/", "a|b", "b|a"), ("/", ["a|b", "a|b", "b|a", "a|b"])]), [""; 0]);
}

#[test]
fn addresses_move_between_builds_below_other_paths() {
    let urls = ["http://a:1/v1/list", "http://a:2/list"];
    let (old, new) = (Site::new(urls[0], urls[1]), Site::new(urls[1], urls[0]));
    assert_eq!(old.address_of("/cart?a=1", &new), "/v1/cart?a=1");
    assert_eq!(old.relative("http://a:1/v1/cart"), new.relative("http://a:2/cart"));
    assert_eq!(old.relative("http://a:12/v1/cart"), "http://a:12/v1/cart");
}
