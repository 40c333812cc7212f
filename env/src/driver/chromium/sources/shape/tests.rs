use proptest::prelude::*;

use super::*;

/// The shape where `^` stands. With `…` in front, the script is a long minified one.
fn shape(marked: &str) -> Shape {
    let marked = marked.replace('…', &"x.y=z;".repeat(100));
    let before = marked.split('^').next().unwrap();
    let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
    shape_at(&marked.replace('^', ""), before.matches('\n').count() as u32, column as u32, false).unwrap()
}

#[test]
fn code_keeps_its_shape_through_edits_elsewhere_and_through_minifiers() {
    for (a, b) in [
        (
            "function pay(){ cart.^total() }",
            "// 🙂\nlet more;\n/* 🙂 */ function pay() {\n  log('a')\n  cart.^total();\n  done();\n}",
        ),
        ("function save(){var e={};e.^flush()}", "var e=1;function save(){var t={};t.^flush()}"),
        (
            "function pay(){ if (cart.^total) { a('b') } }",
            "function pay(){ if (cart.^total) { other('c') } }",
        ),
        (
            "const pay = async (id: Id): Promise<void> => { cart.^total }",
            "const pay = async (id: Id): Promise<void> => { first(); cart.^total }",
        ),
        (
            "…function a(e){return e.cart.^total}",
            "…function b(){}function Xe(t){return t.cart.^total}q.other()",
        ),
        (
            "…k.first=1,q('pay').onclick=()=>e.^total,k.next=2",
            "…k.added=1,ane(\"pay\").onclick=()=>tie.^total,k.more=2",
        ),
        ("…const a=()=>import('./a-BxKqPzTe.js').^then", "…const b=()=>import('./a-DhwuLmaQ.js').^then"),
        ("function pay(){ first();\n^  cart.total }", "function pay(){ other();\n  ^cart.total }"),
        ("first()\nnull.^total\nnext()", "other()\nnull.^total\nlast()"),
    ] {
        assert_eq!(shape(a).hash, shape(b).hash, "{a}");
    }
}

#[test]
fn other_functions_and_statements_have_other_shapes() {
    for (a, b) in [
        ("function pay(){ null.^total }", "function save(){ null.^total }"),
        ("class Cart { draw() { null.^total } }", "class Order { draw() { null.^total } }"),
        ("function pay(){ cart.^total; order.total }", "function pay(){ cart.total; order.^total }"),
        ("function pay(){ cart.^total + order.total }", "function pay(){ cart.total + order.^total }"),
        ("function pay(){ rows.map(row => row.^total) }", "function save(){ rows.map(row => row.^total) }"),
        (
            "function act(){ if (is('pay')) { null.^total } }",
            "function act(){ if (is('save')) { null.^total } }",
        ),
        ("on('#pay', 'click', () => null.^total)", "on('#save', 'click', () => null.^total)"),
        ("…function a(){q('#card').^value}", "…function a(){q('#name').^value}"),
        ("…function a(e){e.paid=1;e.^total}", "…function a(e){e.sent=1;e.^total}"),
    ] {
        assert_ne!(shape(a).hash, shape(b).hash, "{a}");
    }
}

#[test]
fn copies_of_a_nameless_function_are_counted() {
    let second = shape("…function a(){null.total}function b(){null.^total}");
    assert_eq!((second.copy, second.is_generic, second.takes_arguments), (1, true, false));
    let named = shape("function pay(sum){null.total}function save(sum){null.^total}");
    assert_eq!((named.copy, named.is_generic, named.takes_arguments), (0, false, true));
    assert_eq!(shape("function pay(){ cart.total; empty(); cart.^total }").copy, 1);
}

#[test]
fn data_in_a_pages_own_script_does_not_count() {
    let inline = |source| shape_at(source, 0, 0, true).unwrap().hash;
    assert_eq!(inline("remove(7, 'Ann').row"), inline("remove(81, 'Bob').row"));
    assert_ne!(inline("$('#card').row"), inline("$('#name').row"));
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_place_in_any_text_has_a_shape_or_none(
        source in r"(=>|function |class |one|[é \n'`,;:.(){}\[\]]){0,24}",
        column in 0..40u32,
    ) {
        prop_assert_eq!(shape_at(&source, 0, column, false).is_some(), !split(&source).is_empty());
    }
}
