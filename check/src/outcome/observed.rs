//! What an episode has come to: the changes since its start, and what its page shows.

use domgym_env::{
    Cells, Change, Flag, Interaction, NodeKind, Page, PageVerb, Result, Role, Session, local_part, surplus,
};
use regex::regex;
use serde::{Deserialize, Serialize};

/// The table whose rows are the texts and fields of an outcome's `page`.
pub const PAGE_TABLE: &str = "page";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Observed {
    pub changes: Vec<Change>,
    /// Without its origin.
    pub address: String,
    /// Those of the page, in order.
    pub texts: Vec<String>,
    pub answer: Option<String>,
}

/// How things stood when an episode began. The session keeps the data, and this the page that stands in for it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    page: Option<PageAtStart>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct PageAtStart {
    address: String,
    /// Where that address led.
    url: String,
    rows: Vec<Cells>,
}

impl Baseline {
    /// `page` is the address of a page whose changes count. The session ends on the page that it was on.
    pub async fn take(session: &mut Session, page: Option<&str>) -> Result<Self> {
        let (mut baseline, start) = (Self::default(), session.page().url.clone());
        if let Some(address) = page {
            let is_elsewhere = local_part(&start) != address;
            if is_elsewhere {
                load(session, address).await?;
            }
            let (url, rows) = (local_part(&session.page().url).to_owned(), rows_of(session.page(), true));
            baseline.page = Some(PageAtStart { address: address.to_owned(), url, rows });
            if is_elsewhere {
                load(session, &start).await?;
            }
        }
        session.mark_data().await.map(|()| baseline)
    }

    /// Leaves the page alone. So with a `page`, its changes are only a sign of what a reload may show.
    pub async fn glance(&self, session: &mut Session) -> Result<Observed> {
        // Until something is saved, a field holds only what was typed.
        self.compare(session, session.has_written()).await
    }

    /// With a `page`, this loads it.
    pub async fn observe(&self, session: &mut Session) -> Result<Observed> {
        if let Some(PageAtStart { address, .. }) = &self.page {
            // An app may save a moment after the last input.
            session.perform(&Interaction::Page(PageVerb::Wait)).await?;
            load(session, address).await?;
        }
        self.compare(session, true).await
    }

    async fn compare(&self, session: &mut Session, reads_forms: bool) -> Result<Observed> {
        let (mut changes, page) = (session.changes().await?, session.page());
        let address = local_part(&page.url).to_owned();
        if let Some(start) = &self.page {
            let now = rows_of(page, reads_forms);
            let change = |before, after| Change { table: PAGE_TABLE.into(), key: Vec::new(), before, after };
            // On another page, all would seem to have gone.
            let gone = surplus(start.rows.iter(), now.iter()).filter(|_| address == start.url).cloned();
            changes.extend(gone.map(|cells| change(Some(cells), None)));
            changes.extend(
                surplus(now.iter(), start.rows.iter()).cloned().map(|cells| change(None, Some(cells))),
            );
        }
        Ok(Observed { changes, address, texts: texts_of(page).map(str::to_owned).collect(), answer: None })
    }
}

async fn load(session: &mut Session, address: &str) -> Result<()> {
    session.perform(&Interaction::Open(address.to_owned())).await?;
    // Going to another fragment of a document loads nothing.
    if address.contains('#') {
        session.perform(&Interaction::Page(PageVerb::Reload)).await?;
    }
    Ok(())
}

/// Without messages, which may quote a value that the app has not kept.
fn texts_of(page: &Page) -> impl Iterator<Item = &str> {
    let nodes = &page.content;
    let is_message = |at| {
        std::iter::successors(Some(at), |at: &usize| nodes[*at].parent)
            .any(|at| nodes[at].kind == NodeKind::Message)
    };
    let text = move |at: usize| match nodes[at].control.and_then(|control| page.controls.get(control)) {
        Some(control) if control.field.is_some() => "",
        Some(control) if matches!(control.role, Role::Checkbox | Role::Radio | Role::Select | Role::Pane) => {
            ""
        }
        Some(control) => control.name.as_str(),
        None => nodes[at].text.as_str(),
    };
    (0..nodes.len()).filter(move |at| !is_message(*at)).map(text).filter(|text| !text.is_empty())
}

fn rows_of(page: &Page, reads_forms: bool) -> Vec<Cells> {
    let times = regex!(r"(?i)[0-9]{1,2}(:[0-9]{2}){1,2} ?([ap]m)?|\b(just now|(an?|[0-9]+) \w+ ago)\b");
    let row = |cells: &[(&str, &str)]| {
        cells
            .iter()
            .map(|(column, text)| ((*column).to_owned(), times.replace_all(text, "…").into()))
            .collect()
    };
    let fields = page.controls.iter().filter_map(|control| {
        let name = if control.name.is_empty() { &control.context } else { &control.name };
        let is_saved_at_once = control.role == Role::Checkbox && control.form.is_none();
        let value = match control.role {
            _ if !(reads_forms || is_saved_at_once) => "",
            Role::Checkbox | Role::Radio if control.is(Flag::Checked) => "on",
            Role::Textbox | Role::Select => &control.value,
            _ => "",
        };
        (!value.is_empty()).then(|| row(&[("field", name), ("value", value)]))
    });
    texts_of(page).map(|text| row(&[("text", text)])).chain(fields).collect()
}
