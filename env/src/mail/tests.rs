use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn mail(kind: &str, body: &str) -> Mail {
    Mail::parse(
        format!("To: Ann <ann@example.com>\r\nSubject: Hi\r\nContent-Type: {kind}\r\n\r\n{body}").as_bytes(),
    )
}

#[test]
fn a_message_gives_its_recipients_text_links_and_attachments() {
    let raw = "X-Envelope-To: blind@example.com\r\nFrom: Shop <shop@example.com>\r\nTo: ann@example.com\r\n\
        Subject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n\
        --b\r\nContent-Type: text/html; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n\
        <style>p {}</style><table><td>Caf=E9<td>2</table><a href=3D'http://a.test/x?a=3D1&amp;b=3D=\r\n2'>Go <b>on</b></a>\r\n\
        --b\r\nContent-Type: text/csv\r\nContent-Disposition: attachment; filename=a.csv\r\n\r\n1,2\r\n--b--\r\n";
    let mail = Mail::parse(raw.as_bytes());
    assert_eq!(
        mail.transcript(),
        "From: shop@example.com\nTo: ann@example.com, blind@example.com\nSubject: Grüße\n\
         Link: http://a.test/x?a=1&b=2 Go on\nAttachment: a.csv\n\nCafé\n2\nGo on"
    );
    assert_eq!(mail.attachments, [File::new("a.csv", "1,2".into())]);
}

#[test]
fn codes_are_told_from_other_numbers() {
    for (text, code) in [
        ("Your verification code is 482913.", Some("482913")),
        ("Order 55512. Use this code to sign in:\n\n  7K2-9QX\n\n4821\n", Some("4821")),
        ("123 456 is your login code", Some("123 456")),
        ("Your code, valid until 2030-01-02, follows.\n\n902211\n", Some("902211")),
        ("The password is now: xKwpTrbq", Some("xKwpTrbq")),
        ("您的验证码是 5521，请勿泄露", Some("5521")),
        ("Enter the code 77120 on the page.", Some("77120")),
        ("Your temporary password is: Wint3r!Blue$42.", Some("Wint3r!Blue$42")),
        ("Enter this code within 10 minutes: 739184", Some("739184")),
        ("Your code for ann42@example.com is 904417", Some("904417")),
        ("Use 582047 to verify your account.", Some("582047")),
        ("Your verification number is 315577", Some("315577")),
        ("Please enter the PIN 8264 to continue", Some("8264")),
        ("Your login code is QWHZ-KPTR", Some("QWHZ-KPTR")),
        ("Reset your password within 3600 seconds\n\n2030\n", None),
        ("Use the password you chose, your username is: alice99", None),
        ("Your password is: changed. Date: 2030-01-02", None),
        ("Postal code: 10115\n\n2030\n", None),
        ("Reset your password: http://a.test/reset/48211234", None),
    ] {
        assert_eq!(mail("text/plain; charset=utf-8", text).code.as_deref(), code, "{text}");
    }
}

#[test]
fn tokens_are_told_from_names() {
    for (path, tokens) in [
        ("/reset/MQ/c3k2lp-5d7e01aa9f/", vec!["c3k2lp-5d7e01aa9f"]),
        ("/?@action=confrego&otk=abcd", vec!["abcd"]),
        ("/#/invite/0b7c1a52-1f0e-4a6b-9c1d-2e3f4a5b6c7d", vec!["0b7c1a52-1f0e-4a6b-9c1d-2e3f4a5b6c7d"]),
        ("/activate/7/eyJpZCI:1tX-aB_cD:Qq/", vec!["eyJpZCI:1tX-aB_cD:Qq"]),
        ("/internationalization/JohnSmith?sortkey=title", vec![]),
        ("/issue1234?utm_campaign=a1b2c3d4e5", vec![]),
        ("/topic/5/summer-sale-2030/notifications", vec![]),
    ] {
        let mail = mail("text/plain", &format!("See <http://a.test{path}>."));
        assert_eq!(mail.secrets().collect_vec(), tokens, "{path}");
    }
}

#[test]
fn layout_neither_splits_nor_lengthens_a_secret() {
    for html in [
        "Your code:<table><td>5<td>5<td>1<td>9<td>0<td>2</table>",
        "Your code: <b>551902</b><span>It expires soon",
    ] {
        assert_eq!(mail("text/html", html).code.as_deref(), Some("551902"));
    }
    let flowed =
        mail("text/plain; format=flowed; delsp=yes", "See  \r\nhttp://a.test/c/5d7e \r\n01aa9f\r\nBye");
    assert_eq!(flowed.text, "See http://a.test/c/5d7e01aa9f\nBye");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_secret_is_in_the_transcript(body in r"(code: |<a href=|http://a/|[a-zA-Z0-9]{1,9}|[\n <>=?/é]){0,30}", is_html: bool) {
        let mail = mail(if is_html { "text/html" } else { "text/plain" }, &body);
        let transcript = mail.transcript();
        prop_assert!(mail.secrets().all(|secret| secret.len() >= 4 && transcript.contains(secret)));
    }
}
