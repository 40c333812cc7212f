//! Time-based one-time codes (RFC 6238).

use std::time::Duration;

use totp_rs::{Builder, Secret, Totp};

/// The code that is valid now, and for how much longer. `secret` is in Base32, or an `otpauth://` address.
pub(crate) fn code_of(secret: &str) -> Result<(String, Duration), String> {
    let totp = parse(secret).ok_or("its `totp` is neither a secret in Base32 nor an otpauth:// address")?;
    Ok((totp.generate_current().to_string(), Duration::from_secs(totp.ttl())))
}

/// Apps show secrets in groups and in either case, and many are shorter than the RFC asks.
fn parse(secret: &str) -> Option<Totp> {
    if secret.trim().starts_with("otpauth://") {
        let totp = Totp::from_url_unchecked(secret.trim()).ok();
        return totp.filter(|totp| totp.step() > 0 && (6..=8).contains(&totp.digits()));
    }
    let secret = Secret::try_from_base32(secret.replace([' ', '-', '='], "").to_uppercase()).ok();
    Some(Builder::new().with_secret(secret.filter(|it| !it.as_bytes().is_empty())?).build_noncompliant())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_those_of_the_rfc() {
        let secret = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
        let code = |secret: &str| parse(secret).map(|totp| totp.generate(1_111_111_109).to_string());
        assert_eq!(code(&secret.to_lowercase().replace('q', "q ")).unwrap(), "081804");
        assert_eq!(code(&format!("otpauth://totp/a?secret={secret}&digits=8")).unwrap(), "07081804");
        assert_eq!((code("not base 32!"), code("")), (None, None));
    }
}
