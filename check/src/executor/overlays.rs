//! Gets overlays out of a step's way, by the hybrid policy.

use std::sync::LazyLock;

use domgym_env::{Action, ControlId, Flag, Item, Observation, Page, PageVerb, Role, Verb};
use domgym_policy::{DEFAULT_THRESHOLD, Hybrid, Model, Policy, Rules, Source};
use regex::Regex;

use crate::error::Result;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = [
        r"errors?|fail(s|ed|ure)?|unsuccessful|unable|invalid|denied|declined|rejected|refused|forbidden|expired",
        r"unauthori[sz]ed|unavailable|timed out|went wrong|try again|oops|exception|(was|is) a problem",
        r"could ?n[o'’]t|cannot|can['’]t be|not (been )?(saved|sent|found|allowed|permitted|possible)|unsaved",
        r"fehler\w*|fehlgeschlagen|konnten? nicht|erreur|échec|échoué|impossible|no se pudo|erro|falha|errore|fout",
        r"mislukt|błąd|ошибка|не удалось",
    ];
    Regex::new(&format!(r"(?i)\b({})\b|错误|失败|无法|异常|錯誤|失敗|無法|エラー|오류|실패", words.join("|")))
        .expect("a fixed pattern")
});
static CONSENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)cookie|consent|隐私").expect("a fixed pattern"));
static CANCEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(cancel|abbrechen|annuler|cancelar|annulla|annuleren|取 ?消|キャンセル)$")
        .expect("a fixed pattern")
});

/// Whether closing the overlay would hide a failure of the app or undo a step, so that only a step may do it.
pub fn must_stay_open(page: &Page, index: usize, filled: &[ControlId]) -> bool {
    let overlay = &page.overlays[index];
    let controls = || page.controls.iter().filter(|control| control.overlay == Some(index));
    let is_error = FAILURE.is_match(&overlay.text)
        || page.errors.iter().any(|error| overlay.invited && overlay.text.contains(error.as_str()));
    let asks = overlay.invited && (overlay.alert || controls().any(|control| CANCEL.is_match(&control.name)));
    // Banners about cookies speak of what cannot work without them.
    controls().any(|control| filled.contains(&control.id))
        || (is_error && overlay.invited)
        || ((is_error || asks) && !CONSENT.is_match(&overlay.text))
}

/// The model is loaded only if an overlay is met.
#[derive(Default)]
pub struct OverlayCloser(Option<Hybrid>);

impl OverlayCloser {
    /// What to do about the overlays with these indices, if anything safe can be done.
    pub fn decide(
        &mut self,
        observation: &Observation,
        overlays: &[usize],
        may_escape: bool,
    ) -> Result<Option<Action>> {
        if overlays.is_empty() {
            return Ok(None);
        }
        let view = &observation.view;
        let (mut offered, mut harmless) = (vec![Action::Page(PageVerb::Wait)], Vec::new());
        if may_escape && overlays.iter().any(|index| view.page.overlays[*index].modal) {
            offered.push(Action::Page(PageVerb::Escape));
            harmless.push(Action::Page(PageVerb::Escape));
        }
        for (slot, held) in view.slots.iter().enumerate() {
            let Item::Control(index) = held.item else { continue };
            let (control, click) = (&view.page.controls[index], Action::Slot(slot, Verb::Click));
            let Some(overlay) = control.overlay.filter(|index| overlays.contains(index)) else { continue };
            offered.extend(observation.allows(click).then_some(click));
            // In a dialog that a step opened, a bare icon may as well be a waste bin.
            let is_icon = control.name.is_empty() && matches!(control.role, Role::Button | Role::Clickable);
            if is_icon && !control.is(Flag::Submit) && !view.page.overlays[overlay].invited {
                harmless.push(click);
            }
        }
        let hybrid = match &mut self.0 {
            Some(hybrid) => hybrid,
            vacant => {
                let model = Model::load(Model::explorer_for(observation.layout))?;
                vacant.insert(Hybrid::new(Rules::clearing(), model, DEFAULT_THRESHOLD, 0)?)
            }
        };
        let mut among = |actions: &[Action]| {
            let mut narrowed = observation.clone();
            narrowed.mask.fill(0);
            let indices = actions.iter().filter_map(|action| observation.layout.index(*action));
            indices.for_each(|index| narrowed.mask[index] = 1);
            hybrid.decide(&narrowed)
        };
        // A rule may press what it has read. The model is left only what can confirm nothing.
        let decision = among(&offered)?;
        if decision.source == Source::Rule {
            return Ok(Some(decision.action));
        }
        harmless.retain(|action| observation.allows(*action));
        Ok(if harmless.is_empty() { None } else { Some(among(&harmless)?.action) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errors_questions_and_filled_forms_are_no_adverts() {
        for (text, button, invited, is_kept) in [
            ("Your changes could not be saved.", "Close", true, true),
            ("Could not add the cookies to your cart", "Close", true, true),
            ("Payment declined", "×", false, true),
            ("保存失败", "关闭", true, true),
            ("Delete this invoice?", "Cancel", true, true),
            ("Join our newsletter", "No thanks", true, false),
            ("Get the app", "Cancel", false, false),
            ("The site cannot work without cookies", "Accept", false, false),
        ] {
            let controls = [json!({"id": 7, "name": button, "overlay": 0})];
            let page = json!({"overlays": [{"text": text, "invited": invited}], "controls": controls});
            let page = serde_json::from_value(page).unwrap();
            assert_eq!(must_stay_open(&page, 0, &[ControlId(1)]), is_kept, "{text}");
            assert!(must_stay_open(&page, 0, &[ControlId(7)]));
        }
    }
}
