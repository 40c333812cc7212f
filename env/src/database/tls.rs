//! What an address asks of TLS, with the meanings that libpq and MySQL's client give their modes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;

use super::Failure;
use super::address::Address;

const MODE_KEYS: [&str; 5] = ["sslmode", "ssl", "tls", "usessl", "requiressl"];
const ROOT_KEYS: [&str; 2] = ["sslrootcert", "sslca"];
const OTHER_KEYS: [&str; 6] =
    ["sslcert", "sslkey", "sslaccept", "sslnegotiation", "sslsni", "sslcompression"];

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    /// Only if the server insists.
    Allow,
    /// If the server offers it.
    Prefer,
    /// Always, but with any certificate.
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Debug, PartialEq)]
pub struct Tls {
    pub mode: Mode,
    /// The certificates to trust, in place of the system's.
    pub roots: Option<PathBuf>,
    /// The client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    /// `usual_roots` counts if it is there, and the address names none.
    pub fn of(address: &Address, folder: &Path, usual_roots: Option<PathBuf>) -> Result<Self, String> {
        // Any other parameter is the app's own affair, but one of these may be what keeps the password safe.
        let is_known =
            |key: &&str| MODE_KEYS.iter().chain(&ROOT_KEYS).chain(&OTHER_KEYS).any(|known| known == key);
        let mut tls_keys = address.keys().filter(|key| key.starts_with("ssl") || key.starts_with("tls"));
        if let Some(key) = tls_keys.find(|key| !is_known(key)).map(crate::text::quote) {
            let advice = "use sslmode, sslrootcert, sslcert and sslkey";
            return Err(format!("the parameter {key} is not supported; {advice}"));
        }
        let written = address.get(&MODE_KEYS).map(|mode| mode.to_lowercase().replace(['-', '_', ' '], ""));
        let mut mode = written.as_deref().map_or(Ok(Mode::Prefer), mode_named)?;
        let file =
            |name: &str| super::locate(name.as_ref(), folder).map(|found| found.unwrap_or(folder.join(name)));
        let (certificate, key) = (address.get(&["sslcert"]), address.get(&["sslkey"]));
        // To Prisma, `sslcert` is the server's certificate.
        let named = address.get(&ROOT_KEYS).or(certificate.filter(|_| key.is_none()));
        let roots = match named {
            Some("system") => None,
            Some(name) => Some(file(name)?),
            None => usual_roots.filter(|file| file.is_file()),
        };
        let is_off = |key| address.get(&[key]) == Some("false");
        mode = match address.get(&["sslaccept"]) {
            _ if mode == Mode::Disable => mode,
            Some("strict") => Mode::VerifyFull,
            Some(_) => mode.min(Mode::Require),
            None if is_off("verifyca") || is_off("verifyservercertificate") => mode.min(Mode::Require),
            None if is_off("verifyidentity") => mode.min(Mode::VerifyCa),
            None if named == Some("system") => Mode::VerifyFull,
            None if roots.is_some() && (mode == Mode::Require || (named.is_some() && written.is_none())) => {
                Mode::VerifyCa
            }
            None => mode,
        };
        let identity =
            certificate.zip(key).map(|(certificate, key)| Ok::<_, String>((file(certificate)?, file(key)?)));
        Ok(Self { mode, roots: roots.filter(|_| mode >= Mode::VerifyCa), identity: identity.transpose()? })
    }

    /// Whether to encrypt, for each attempt in turn. A Unix socket is never encrypted.
    pub fn attempts(&self, is_socket: bool) -> &'static [bool] {
        match self.mode {
            _ if is_socket => &[false],
            Mode::Disable => &[false],
            Mode::Allow => &[false, true],
            Mode::Prefer => &[true, false],
            _ => &[true],
        }
    }

    pub fn client_config(&self) -> Result<ClientConfig, Failure> {
        let provider = CryptoProvider::get_default().ok_or("no cryptography has been chosen")?.clone();
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = if self.mode >= Mode::VerifyCa && self.roots.is_none() {
            builder.with_platform_verifier()?
        } else {
            let trusted = self.roots.as_deref().map(certificates).transpose()?.unwrap_or_default();
            let algorithms = builder.crypto_provider().signature_verification_algorithms;
            let verifier = Verifier { mode: self.mode, trusted, algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        };
        let Some((certificate, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| format!("{}: {error}", key.display()))?;
        Ok(builder.with_client_auth_cert(certificates(certificate)?, key)?)
    }
}

fn mode_named(name: &str) -> Result<Mode, String> {
    Ok(match name {
        "disable" | "disabled" | "false" | "0" => Mode::Disable,
        "allow" => Mode::Allow,
        "prefer" | "preferred" => Mode::Prefer,
        "require" | "required" | "noverify" | "skipverify" | r#"{"rejectunauthorized":false}"# => {
            Mode::Require
        }
        "verifyca" => Mode::VerifyCa,
        "verifyfull" | "verifyidentity" | "true" | "1" | "{}" | r#"{"rejectunauthorized":true}"# => {
            Mode::VerifyFull
        }
        _ => return Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into()),
    })
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match read.map_err(|error| format!("{}: {error}", file.display()))? {
        none if none.is_empty() => Err(format!("{} holds no certificate in PEM form", file.display())),
        certificates => Ok(certificates),
    }
}

type Signed = Result<HandshakeSignatureValid, Error>;

/// Checks as much as the mode asks for. Rustls itself offers only all of it.
#[derive(Debug)]
struct Verifier {
    mode: Mode,
    trusted: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.mode >= Mode::VerifyCa {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate is its own authority, which rustls takes for no server's.
            if !self.trusted.contains(certificate) {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(self.trusted.iter().cloned());
                let algorithms = self.algorithms.all;
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, algorithms)?;
            }
            if self.mode == Mode::VerifyFull {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        let verified = crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms);
        verified.or_else(|error| self.excuse(certificate, error))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        let verified = crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms);
        verified.or_else(|error| self.excuse(certificate, error))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    /// Where any certificate will do, so does one of X.509's first version, which rustls cannot read.
    fn excuse(&self, certificate: &CertificateDer<'_>, error: Error) -> Signed {
        let is_excused = self.mode < Mode::VerifyCa && ParsedCertificate::try_from(certificate).is_err();
        is_excused.then(HandshakeSignatureValid::assertion).ok_or(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_drivers_spelling_gives_its_mode() {
        let mode = |query: &str| {
            Tls::of(&Address::parse(&format!("a://h/d?{query}")), "".as_ref(), None).map(|it| it.mode)
        };
        for (query, expected) in [
            ("schema=public&charset=utf8", Mode::Prefer),
            ("sslmode=require", Mode::Require),
            ("sslmode=require&sslrootcert=ca.pem", Mode::VerifyCa),
            ("sslrootcert=system", Mode::VerifyFull),
            ("ssl-mode=VERIFY_IDENTITY", Mode::VerifyFull),
            ("sslaccept=strict&sslcert=ca.pem", Mode::VerifyFull),
            ("require_ssl=true", Mode::VerifyFull),
            ("require_ssl=true&verify_ca=false", Mode::Require),
            ("useSSL=false", Mode::Disable),
        ] {
            assert_eq!(mode(query), Ok(expected), "{query}");
        }
        assert!(mode("sslmod=verify-full").unwrap_err().contains("\"sslmod\" is not supported"));
        assert!(mode("sslmode=always").is_err());
    }
}
