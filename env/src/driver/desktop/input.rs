//! Turns an interaction into pointer and key events.

use std::time::{Duration, Instant};

use super::bus::COMPONENT;
use super::display::Frame;
use super::page::Target;
use super::running::{Running, Stop};
use crate::action::{Chord, Interaction, PageVerb, Verb};
use crate::page::{Control, Flag, Role, slider_key};

const LEFT: u8 = 1;
const RIGHT: u8 = 3;
const WHEEL_UP: u8 = 4;
const WHEEL_DOWN: u8 = 5;
const WHEEL_NOTCHES: usize = 5;
/// Two clicks this close in time and in pixels are one double click to GTK and Qt.
const DOUBLE_CLICK: (Duration, i32) = (Duration::from_millis(420), 10);
/// GTK 3 opens a submenu from a timer, and is quiet until then.
const SUBMENU_LIMIT: Duration = Duration::from_secs(1);
/// Of a longer text, all but the last character is inserted at once: toolkits take seconds for so many keys.
const MOST_KEYS: usize = 200;

type Given = Result<(), Stop>;

impl Running {
    /// `Stop::Obstacle` says why the input cannot be given.
    pub async fn give(&mut self, input: &Interaction<&Control>) -> Given {
        match input {
            Interaction::On(control, verb) => self.act_on(control, *verb).await,
            Interaction::Type(field, value) => self.fill(field, &value.text).await,
            Interaction::Select(slider, option) => {
                self.press(Some(slider), slider_key(&option.text).map(Chord::plain).as_slice()).await
            }
            Interaction::Drag(dragged, onto) => {
                let (from, to) = (self.reach(dragged).await?, self.target(onto)?.point);
                self.stroke(&[from, [0, 1].map(|axis| from[axis].midpoint(to[axis])), to]).await
            }
            Interaction::Keys(control, chords) => self.press(*control, chords).await,
            Interaction::Stroke(points) => {
                self.stroke(&points.iter().map(|point| point.map(i32::from)).collect::<Vec<_>>()).await
            }
            Interaction::Page(PageVerb::Back) => self.close_top_window().await,
            Interaction::Page(verb) => self.press(None, verb.key().map(Chord::plain).as_slice()).await,
            Interaction::Upload(..) => Err(Stop::Obstacle("a desktop app takes no upload".into())),
            _ => Ok(()),
        }
    }

    /// It stands for the button in a title bar, and so closes a window as going back closes a popup.
    async fn close_top_window(&mut self) -> Given {
        match &self.display.windows()?[..] {
            [_, .., top] => self.close_window(*top).await,
            _ => Err(Stop::Obstacle("there is no other window to go back to".into())),
        }
    }

    async fn act_on(&mut self, control: &Control, verb: Verb) -> Given {
        let (button, count) = match verb {
            Verb::Enter => return self.press(Some(control), &[Chord::plain("Enter")]).await,
            Verb::Clear => return self.fill(control, "").await,
            Verb::Click => (LEFT, 1),
            Verb::DoubleClick => (LEFT, 2),
            Verb::RightClick => (RIGHT, 1),
            Verb::Hover => (LEFT, 0),
            Verb::PaneDown => (WHEEL_DOWN, WHEEL_NOTCHES),
            Verb::PaneUp => (WHEEL_UP, WHEEL_NOTCHES),
            other => return Err(Stop::Obstacle(format!("a desktop app takes no {}", other.name()))),
        };
        let (point, frames) = (self.reach(control).await?, self.display.frames()?);
        self.click(point, button, count).await?;
        let began = Instant::now();
        let is_new = |frame: &Frame| !frames.contains(frame);
        while self.target(control)?.opens_menu
            && began.elapsed() < SUBMENU_LIMIT
            && !self.display.frames()?.iter().any(is_new)
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    }

    async fn click(&mut self, point: [i32; 2], button: u8, count: usize) -> Given {
        self.last_click.take_if(|_| button != LEFT || count == 0);
        self.arrive(point).await?;
        for _ in 0..count {
            self.display.button(button, true)?;
            self.display.button(button, false)?;
        }
        self.last_click = (button == LEFT && count > 0).then(|| (point, Instant::now()));
        Ok(())
    }

    /// Moves the pointer there, and keeps a click from joining that of the last step.
    async fn arrive(&mut self, point: [i32; 2]) -> Given {
        let is_near = |last: [i32; 2]| (0..2).all(|axis| (last[axis] - point[axis]).abs() <= DOUBLE_CLICK.1);
        if let Some((_, time)) = self.last_click.filter(|(last, _)| is_near(*last)) {
            tokio::time::sleep_until((time + DOUBLE_CLICK.0).into()).await;
        }
        // A menu takes no click unless the pointer has moved within it.
        self.display.move_pointer([point[0] - 1, point[1]])?;
        Ok(self.display.move_pointer(point)?)
    }

    async fn stroke(&mut self, points: &[[i32; 2]]) -> Given {
        let Some((first, rest)) = points.split_first() else { return Ok(()) };
        self.arrive(*first).await?;
        self.display.button(LEFT, true)?;
        for point in rest {
            // Toolkits keep only the last of the moves that have piled up.
            self.await_idle().await?;
            self.display.move_pointer(*point)?;
        }
        self.last_click = Some((*first, Instant::now()));
        Ok(self.display.button(LEFT, false)?)
    }

    async fn press(&mut self, control: Option<&Control>, chords: &[Chord]) -> Given {
        if let Some(control) = control {
            self.focus(control).await?;
        }
        for (index, chord) in chords.iter().enumerate() {
            // An earlier key may have opened a window, which must get the focus first.
            if index > 0 && chords[index - 1].modifiers & !Chord::SHIFT != 0 {
                self.settle(Duration::ZERO).await?;
            }
            self.keyboard.press(&self.display, chord)?;
        }
        Ok(())
    }

    async fn fill(&mut self, field: &Control, text: &str) -> Given {
        let select_all = Chord { modifiers: Chord::CONTROL, key: "a".into() };
        self.focus(field).await?;
        // These keys would send the form, or leave the field.
        let kept =
            |it: char| if it.is_control() && !(it == '\n' && field.is(Flag::Multiline)) { ' ' } else { it };
        let mut characters: Vec<_> = text.chars().map(kept).collect();
        if characters.len() > MOST_KEYS {
            let inserted: String = characters.drain(..characters.len() - 1).collect();
            let object = &self.target(field)?.object;
            self.answered(self.bus.call::<bool>(
                object,
                "org.a11y.atspi.EditableText",
                "SetTextContents",
                &inserted,
            ))
            .await?;
            self.keyboard.press(&self.display, &Chord { key: "End".into(), ..select_all })?;
        } else {
            self.keyboard.press(&self.display, &select_all)?;
        }
        if characters.is_empty() {
            self.keyboard.press(&self.display, &Chord::plain("Backspace"))?;
        }
        for (index, batch) in characters.chunks(self.keyboard.batch()).enumerate() {
            if index > 0 {
                self.await_idle().await?;
            }
            batch.iter().try_for_each(|character| self.keyboard.type_character(&self.display, *character))?;
        }
        Ok(())
    }

    /// A click would use any control but a field.
    async fn focus(&mut self, control: &Control) -> Given {
        let point = self.reach(control).await?;
        if control.is(Flag::Focused) {
            return Ok(());
        }
        let object = &self.target(control)?.object;
        let has_taken = control.role != Role::Textbox
            && self.answered(self.bus.call(object, COMPONENT, "GrabFocus", &())).await? == Some(true);
        if !has_taken {
            // A spin box has its buttons at the right.
            let [left, _, width, _] = control.rect;
            self.click([point[0].min((left + width / 4.0) as i32), point[1]], LEFT, 1).await?;
        }
        self.await_idle().await
    }

    /// Brings the control's window to the top, and gives the point to aim at.
    async fn reach(&mut self, control: &Control) -> Result<[i32; 2], Stop> {
        let Target { point, frame, .. } = *self.target(control)?;
        let windows = self.display.windows()?;
        if let Some(frame) = frame.filter(|id| windows.last() != Some(id)) {
            if !windows.contains(&frame) {
                return Err(Stop::Obstacle("its window has closed".into()));
            }
            self.display.raise(frame)?;
            self.settle(Duration::ZERO).await?;
        }
        Ok(point)
    }

    fn target(&self, control: &Control) -> Result<&Target, Stop> {
        self.targets.get(control.handle as usize).ok_or_else(|| Stop::Obstacle("it has gone".into()))
    }
}
