//! Phones and tablets: their screens and user agents.

use itertools::Itertools;

use super::Config;
use crate::error::{Error, Result};
use crate::text::quote;

const LANDSCAPE: &str = " landscape";

#[derive(Debug, Clone, Copy, PartialEq)]
enum System {
    AndroidPhone,
    AndroidTablet,
    IPhone,
    IPad,
}

/// Each with what its browser leaves of the upright screen, in CSS pixels, and the screen's pixels in one of those.
const MODELS: [(&str, System, [u32; 2], f64); 12] = [
    ("Pixel 5", System::AndroidPhone, [393, 727], 2.75),
    ("Pixel 7", System::AndroidPhone, [412, 839], 2.625),
    ("Galaxy S8", System::AndroidPhone, [360, 740], 3.0),
    ("Galaxy S24", System::AndroidPhone, [360, 780], 3.0),
    ("Galaxy Tab S4", System::AndroidTablet, [712, 1138], 2.25),
    ("iPhone SE", System::IPhone, [320, 568], 2.0),
    ("iPhone 13", System::IPhone, [390, 664], 3.0),
    ("iPhone 14", System::IPhone, [390, 664], 3.0),
    ("iPhone 15", System::IPhone, [393, 659], 3.0),
    ("iPhone 15 Pro Max", System::IPhone, [430, 739], 3.0),
    ("iPad Mini", System::IPad, [768, 1024], 2.0),
    ("iPad Pro 11", System::IPad, [834, 1194], 2.0),
];

/// A phone or a tablet, as [`Config::device`] names it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Device {
    /// Such as `Pixel 7`.
    pub model: &'static str,
    /// Its width and height in CSS pixels.
    pub viewport: [u32; 2],
    /// The screen's pixels in one of those.
    pub scale: f64,
    system: System,
}

impl Device {
    /// The model called `name`, in any case. It lies on its side if the name ends in ` landscape`.
    pub fn named(name: &str) -> Result<Self> {
        let lower = name.split_whitespace().join(" ").to_lowercase();
        let upright = lower.strip_suffix(LANDSCAPE);
        let known =
            MODELS.into_iter().find(|(model, ..)| model.eq_ignore_ascii_case(upright.unwrap_or(&lower)));
        let (model, system, [width, height], scale) = known.ok_or_else(|| {
            let (name, models) = (quote(name), MODELS.iter().map(|(model, ..)| model).join(", "));
            Error::InvalidSetting(format!("there is no device {name}; the devices are {models}"))
        })?;
        let viewport = if upright.is_some() { [height, width] } else { [width, height] };
        Ok(Self { model, viewport, scale, system })
    }

    /// Its versions are fixed, so that a replay gets the same pages whichever browser runs it.
    pub fn user_agent(&self) -> String {
        let platform = match self.system {
            System::AndroidPhone | System::AndroidTablet => format!("Linux; Android 14; {}", self.model),
            System::IPhone => "iPhone; CPU iPhone OS 17_5 like Mac OS X".into(),
            System::IPad => "iPad; CPU OS 17_5 like Mac OS X".into(),
        };
        let browser = match self.system {
            System::AndroidPhone => "537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
            System::AndroidTablet => "537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
            _ => "605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
        };
        format!("Mozilla/5.0 ({platform}) AppleWebKit/{browser}")
    }

    /// Its `navigator.platform`.
    pub(crate) fn platform(&self) -> &'static str {
        match self.system {
            System::IPhone => "iPhone",
            System::IPad => "iPad",
            _ => "Linux armv81",
        }
    }

    /// Whether its client hints say that it is a phone. Safari sends none.
    pub(crate) fn hints_at_phone(&self) -> Option<bool> {
        matches!(self.system, System::AndroidPhone | System::AndroidTablet)
            .then_some(self.system == System::AndroidPhone)
    }
}

impl Config {
    /// The device that `device` names. [`Env::new`](crate::Env::new) refuses one that does not exist.
    pub fn device(&self) -> Option<Device> {
        Device::named(self.device.as_deref()?).ok()
    }

    /// The viewport that pages get: the device's, unless `viewport` is set too.
    pub fn screen(&self) -> [u32; 2] {
        self.device().filter(|_| self.viewport == super::VIEWPORT).map_or(self.viewport, |it| it.viewport)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_gives_its_screen_unless_a_viewport_is_set() {
        let on = |name: &str| Config { device: Some(name.into()), ..Config::default() };
        assert_eq!(on("pixel  7").screen(), [412, 839]);
        assert_eq!(on("Pixel 7 Landscape").screen(), [839, 412]);
        assert_eq!(Config { viewport: [300, 500], ..on("Pixel 7") }.screen(), [300, 500]);
        assert!(on("Pixel 77").validate().unwrap_err().to_string().contains("Pixel 5, Pixel 7"));
    }
}
