//! The X display: its windows, real input events, and its pixels.
//!
//! No window manager runs there. Its frames and menus would be no part of the app, so the driver gives the focus itself.

use std::os::unix::net::UnixStream;
use std::path::Path;

use ndarray::Array3;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    self, AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask, ImageFormat,
    InputFocus, MapState, StackMode,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::{DefaultStream, RustConnection};
use x11rb::{CURRENT_TIME, NONE};

use super::widget::Rect;
use crate::error::{Error, Result};

x11rb::atom_manager! {
    Atoms: AtomsCookie { WM_PROTOCOLS, WM_DELETE_WINDOW, _NET_WM_NAME, _NET_WM_STATE, _NET_WM_STATE_MODAL, }
}

/// A window as the display knows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Frame {
    pub id: u32,
    pub title: String,
    pub rect: Rect,
    /// Whether it is a menu, a list of choices or a tool tip.
    pub is_popup: bool,
    pub is_modal: bool,
}

pub(super) struct Display {
    connection: RustConnection,
    root: u32,
    atoms: Atoms,
    pub screen: Rect,
}

impl Display {
    pub fn connect(socket: &Path) -> Result<Self> {
        let (stream, _) =
            DefaultStream::from_unix_stream(UnixStream::connect(socket).map_err(lost)?).map_err(lost)?;
        let connection = RustConnection::connect_to_stream(stream, 0).map_err(lost)?;
        // An app that froze while it held the whole display would otherwise hold us too.
        connection.xtest_grab_control(true).map_err(lost)?;
        let atoms = Atoms::new(&connection).map_err(lost)?.reply().map_err(lost)?;
        let screen = &connection.setup().roots[0];
        let (root, screen) =
            (screen.root, Rect::new(0, 0, screen.width_in_pixels.into(), screen.height_in_pixels.into()));
        Ok(Self { connection, root, atoms, screen })
    }

    /// The windows that show, from the bottom.
    pub fn frames(&self) -> Result<Vec<Frame>> {
        let tree = self.connection.query_tree(self.root).map_err(lost)?.reply().map_err(lost)?;
        Ok(tree.children.into_iter().filter_map(|id| self.frame(id)).collect())
    }

    /// The ids of those that are no popups.
    pub fn windows(&self) -> Result<Vec<u32>> {
        Ok(self.frames()?.into_iter().filter(|frame| !frame.is_popup).map(|frame| frame.id).collect())
    }

    /// Does what a window manager would: keeps the top window on the screen, and gives it the keyboard. Tells
    /// whether there was anything to do.
    pub fn manage(&self, frames: &[Frame]) -> Result<bool> {
        let Some(Frame { id, rect, .. }) = frames.iter().rfind(|frame| !frame.is_popup) else {
            return Ok(false);
        };
        let (width, height) = (rect.width.min(self.screen.width), rect.height.min(self.screen.height));
        let (x, y) =
            (rect.x.clamp(0, self.screen.width - width), rect.y.clamp(0, self.screen.height - height));
        let must_move = *rect != Rect { x, y, width, height };
        if must_move {
            let place = ConfigureWindowAux::new().x(x).y(y).width(width as u32).height(height as u32);
            self.connection.configure_window(*id, &place).map_err(lost)?;
        }
        let lacks_focus =
            self.connection.get_input_focus().map_err(lost)?.reply().map_err(lost)?.focus != *id;
        if lacks_focus {
            self.connection.set_input_focus(InputFocus::POINTER_ROOT, *id, CURRENT_TIME).map_err(lost)?;
        }
        self.sync().map(|()| must_move || lacks_focus)
    }

    pub fn raise(&self, id: u32) -> Result<()> {
        self.connection
            .configure_window(id, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))
            .map_err(lost)?;
        self.sync()
    }

    /// As the button in its title bar would.
    pub fn ask_to_close(&self, id: u32) -> Result<()> {
        let Atoms { WM_PROTOCOLS, WM_DELETE_WINDOW, .. } = self.atoms;
        let message =
            ClientMessageEvent::new(32, id, WM_PROTOCOLS, [WM_DELETE_WINDOW, CURRENT_TIME, 0, 0, 0]);
        self.connection.send_event(false, id, EventMask::NO_EVENT, message).map_err(lost)?;
        self.sync()
    }

    pub fn move_pointer(&self, [x, y]: [i32; 2]) -> Result<()> {
        let moved = self.connection.xtest_fake_input(
            xproto::MOTION_NOTIFY_EVENT,
            0,
            0,
            self.root,
            x as i16,
            y as i16,
            0,
        );
        moved.map(drop).map_err(lost)
    }

    pub fn button(&self, button: u8, is_down: bool) -> Result<()> {
        self.fake(if is_down { xproto::BUTTON_PRESS_EVENT } else { xproto::BUTTON_RELEASE_EVENT }, button)
    }

    pub fn key(&self, code: u8, is_down: bool) -> Result<()> {
        self.fake(if is_down { xproto::KEY_PRESS_EVENT } else { xproto::KEY_RELEASE_EVENT }, code)
    }

    /// Each key's code, with its symbols without and with Shift, and whether it is a modifier.
    pub fn keys(&self) -> Result<Vec<(u8, [u32; 2], bool)>> {
        let codes = self.connection.setup().min_keycode..=self.connection.setup().max_keycode;
        let mapping = self.connection.get_keyboard_mapping(*codes.start(), codes.len() as u8);
        let mapping = mapping.map_err(lost)?.reply().map_err(lost)?;
        let modifiers = self.connection.get_modifier_mapping().map_err(lost)?.reply().map_err(lost)?.keycodes;
        let symbols = mapping.keysyms.chunks(usize::from(mapping.keysyms_per_keycode).max(2));
        Ok(codes
            .zip(symbols)
            .map(|(code, own)| (code, [own[0], own[1]], modifiers.contains(&code)))
            .collect())
    }

    pub fn map_key(&self, code: u8, symbol: u32) -> Result<()> {
        self.connection.change_keyboard_mapping(1, code, 2, &[symbol; 2]).map(drop).map_err(lost)
    }

    /// Returns once the display has passed on all that it was sent.
    pub fn sync(&self) -> Result<()> {
        self.connection.get_input_focus().map_err(lost)?.reply().map_err(lost)?;
        // These are about windows that had closed meanwhile, and about the keys that were mapped.
        while self.connection.poll_for_event().map_err(lost)?.is_some() {}
        Ok(())
    }

    /// The screen as rows of RGB pixels.
    pub fn pixels(&self) -> Result<Array3<u8>> {
        let (width, height) = (self.screen.width as u16, self.screen.height as u16);
        let image = self.connection.get_image(ImageFormat::Z_PIXMAP, self.root, 0, 0, width, height, !0);
        let bytes = image.map_err(lost)?.reply().map_err(lost)?.data;
        let rgb = bytes.chunks_exact(4).flat_map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect();
        Array3::from_shape_vec((height.into(), width.into(), 3), rgb).map_err(lost)
    }

    fn fake(&self, event: u8, detail: u8) -> Result<()> {
        self.connection.xtest_fake_input(event, detail, 0, NONE, 0, 0, 0).map(drop).map_err(lost)
    }

    /// `None` if it does not show, or has just gone.
    fn frame(&self, id: u32) -> Option<Frame> {
        let attributes = self.connection.get_window_attributes(id).ok()?.reply().ok()?;
        if attributes.map_state != MapState::VIEWABLE {
            return None;
        }
        let property =
            |name| self.connection.get_property(false, id, name, AtomEnum::ANY, 0, 1024).ok()?.reply().ok();
        let place = self.connection.get_geometry(id).ok()?.reply().ok()?;
        let rect = Rect::new(place.x.into(), place.y.into(), place.width.into(), place.height.into());
        let title = String::from_utf8_lossy(&property(self.atoms._NET_WM_NAME)?.value).into_owned();
        let states = property(self.atoms._NET_WM_STATE)?;
        let is_modal =
            states.value32().is_some_and(|mut all| all.any(|it| it == self.atoms._NET_WM_STATE_MODAL));
        let frame = Frame { id, title, rect, is_popup: attributes.override_redirect, is_modal };
        Some(frame).filter(|_| !rect.within(self.screen).is_empty())
    }
}

fn lost(cause: impl ToString) -> Error {
    Error::DisplayLost(cause.to_string())
}
