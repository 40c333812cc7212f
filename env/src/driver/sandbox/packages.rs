//! The system packages that a sandbox needs, and web apps do not.

use std::path::Path;

use crate::error::Error;

/// Each program, and its package in Debian and Ubuntu.
const PROGRAMS: [(&str, &str); 3] = [("bwrap", "bubblewrap"), ("Xvfb", "xvfb"), ("dbus-daemon", "dbus")];
const ACCESSIBILITY_SERVICE: &str = "dbus-1/services/org.a11y.Bus.service";

/// The error that names what is missing, if anything is. Only a desktop app `reads_tree`.
pub(super) fn missing_packages(reads_tree: bool) -> Option<Error> {
    let absent = PROGRAMS.iter().filter(|(program, _)| which::which(program).is_err());
    let mut packages: Vec<_> = absent.map(|(_, package)| *package).collect();
    let has_service = ["/usr/share", "/usr/local/share"]
        .iter()
        .any(|it| Path::new(it).join(ACCESSIBILITY_SERVICE).exists());
    packages.extend((reads_tree && !has_service).then_some("at-spi2-core"));
    (!packages.is_empty()).then(|| Error::MissingPackages(packages.join(" ")))
}
