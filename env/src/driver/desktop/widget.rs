//! An app's accessibility tree as plain data.

use super::bus::Object;

/// AT-SPI's roles, as far as they make a difference here.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Alert,
    Button,
    Canvas,
    Cell,
    Checkbox,
    CheckMenuItem,
    ColumnHeader,
    Combo,
    Dialog,
    #[default]
    Group,
    Heading,
    Image,
    /// What is of no use, and is not read: separators, scroll bars and tool tips.
    Ignored,
    Item,
    Label,
    Link,
    List,
    Menu,
    MenuBar,
    MenuItem,
    Password,
    Radio,
    ScrollPane,
    Slider,
    Spin,
    Status,
    Tab,
    Table,
    Text,
    Toggle,
    ToolBar,
}

impl Kind {
    /// The numbers are those of `AtspiRole`.
    pub fn of(role: u32) -> Self {
        match role {
            2 | 101 | 102 => Self::Alert,
            43 | 129 => Self::Button,
            5 | 6 | 18 => Self::Canvas,
            56 => Self::Cell,
            7 | 130 => Self::Checkbox,
            8 | 45 => Self::CheckMenuItem,
            10 | 57 => Self::ColumnHeader,
            11 => Self::Combo,
            9 | 16 | 19 | 22 => Self::Dialog,
            83 => Self::Heading,
            27 => Self::Image,
            48 | 50 | 59 | 64 => Self::Ignored,
            26 | 32 | 90 | 91 => Self::Item,
            29 | 73 | 81 | 116 => Self::Label,
            88 => Self::Link,
            31 | 65 | 98 => Self::List,
            33 | 41 => Self::Menu,
            34 => Self::MenuBar,
            35 => Self::MenuItem,
            40 => Self::Password,
            44 => Self::Radio,
            49 => Self::ScrollPane,
            15 | 51 => Self::Slider,
            52 => Self::Spin,
            54 => Self::Status,
            37 => Self::Tab,
            55 | 66 => Self::Table,
            12 | 60 | 61 | 79 => Self::Text,
            62 => Self::Toggle,
            63 => Self::ToolBar,
            _ => Self::Group,
        }
    }

    /// Its part of a control's path. `li` marks what is named by its data, as on a web page.
    pub fn tag(self) -> String {
        if matches!(self, Self::Item | Self::Cell) { "li".into() } else { format!("{self:?}").to_lowercase() }
    }

    pub fn holds_text(self) -> bool {
        matches!(self, Self::Text | Self::Password | Self::Spin)
    }

    /// Whether its children may be thousands.
    pub fn holds_rows(self) -> bool {
        matches!(self, Self::List | Self::Table)
    }

    pub fn scrolls(self) -> bool {
        self.holds_rows() || self == Self::ScrollPane
    }
}

/// The numbers are those of `AtspiStateType`.
#[derive(Debug, Clone, Copy)]
pub(super) enum State {
    Busy = 3,
    Checked = 4,
    Editable = 7,
    Expanded = 10,
    Focused = 12,
    Modal = 16,
    Multiline = 17,
    Pressed = 20,
    Selectable = 22,
    Selected = 23,
    Sensitive = 24,
    Showing = 25,
    Visible = 30,
    Required = 33,
    Invalid = 36,
    Default = 39,
    ReadOnly = 43,
}

/// A box on the screen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    /// Toolkits give the least number there is for what has no place.
    pub fn new(x: i32, y: i32, width: i32, height: i32) -> Self {
        let is_placed = [x, y, width, height].iter().all(|it| it.unsigned_abs() < 1 << 24);
        if is_placed { Self { x, y, width, height } } else { Self::default() }
    }

    pub fn is_empty(self) -> bool {
        self.width <= 1 || self.height <= 1
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }

    pub fn right(self) -> i32 {
        self.x + self.width
    }

    pub fn middle(self) -> [i32; 2] {
        [self.x + self.width / 2, self.y + self.height / 2]
    }

    pub fn contains(self, [x, y]: [i32; 2]) -> bool {
        (self.x..self.right()).contains(&x) && (self.y..self.bottom()).contains(&y)
    }

    pub fn within(self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let (width, height) = (self.right().min(other.right()) - x, self.bottom().min(other.bottom()) - y);
        Self { x, y, width: width.max(0), height: height.max(0) }
    }

    /// The least box that holds both.
    pub fn around(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        Self {
            x,
            y,
            width: self.right().max(other.right()) - x,
            height: self.bottom().max(other.bottom()) - y,
        }
    }

    pub fn floats(self) -> [f32; 4] {
        [self.x, self.y, self.width, self.height].map(|it| it as f32)
    }
}

/// One object that shows, with those of its children that do.
#[derive(Debug, Clone, Default)]
pub(super) struct Widget {
    pub object: Object,
    pub kind: Kind,
    pub states: u64,
    pub name: String,
    /// What a field or a slider holds.
    pub value: String,
    pub rect: Rect,
    pub children: Vec<Self>,
    /// Whether it has rows before and after those that show.
    pub has_more: [bool; 2],
}

impl Widget {
    pub fn is(&self, state: State) -> bool {
        self.states & 1 << state as u32 != 0
    }

    /// Itself and all that it holds, in order.
    pub fn all(&self) -> Box<dyn Iterator<Item = &Self> + '_> {
        Box::new(std::iter::once(self).chain(self.children.iter().flat_map(Self::all)))
    }

    pub fn move_to(&mut self, [x, y]: [i32; 2]) {
        let [own_x, own_y] = self.rect.middle();
        self.shift(x - own_x, y - own_y);
    }

    fn shift(&mut self, x: i32, y: i32) {
        (self.rect.x, self.rect.y) = (self.rect.x + x, self.rect.y + y);
        self.children.iter_mut().for_each(|child| child.shift(x, y));
    }
}

/// A window of an app, or a menu that is not part of one.
#[derive(Debug, Clone, Default)]
pub(super) struct Window {
    pub root: Widget,
    /// The display's id for it, and its place there from the bottom. A menu has none.
    pub shown_as: Option<(u32, usize)>,
    pub is_modal: bool,
}
