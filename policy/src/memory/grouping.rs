//! Which controls make up a form, on pages that say so and on those that do not.

use domgym_env::{Control, Flag, Role};
use itertools::Itertools;

/// This many links in a row are a menu or a list, which ends a form that the page did not mark.
const LINKS_BETWEEN_FORMS: usize = 3;

/// The controls of each form, as indices in document order. Every form has a field.
pub(super) fn forms_of(controls: &[Control]) -> Vec<Vec<usize>> {
    let marked = controls.iter().enumerate().filter_map(|(index, control)| Some((control.form?, index)));
    let mut forms: Vec<Vec<usize>> = marked.into_group_map().into_values().sorted().collect();
    for run in unmarked_runs(controls) {
        if run.iter().any(|index| is_field(&controls[*index])) {
            forms.push(run);
        } else if let Some(form) = forms.iter_mut().find(|form| is_footer(&run, form, controls)) {
            form.extend(run);
        }
    }
    forms.retain(|members| members.iter().any(|index| is_field(&controls[*index])));
    forms
}

pub(super) fn is_field(control: &Control) -> bool {
    matches!(
        control.role,
        Role::Textbox | Role::Select | Role::Checkbox | Role::Radio | Role::Slider | Role::File
    )
}

/// Stretches of controls that are in no marked form, and have nothing between them that separates forms.
fn unmarked_runs(controls: &[Control]) -> Vec<Vec<usize>> {
    let region = |control: &Control| (control.overlay, control.is(Flag::Navigation));
    let is_search = |control: &Control| control.field.as_ref().is_some_and(|field| field.kind == "search");
    let mut runs = vec![Vec::new()];
    let mut links = 0;
    for (index, control) in controls.iter().enumerate().filter(|(_, control)| control.form.is_none()) {
        // Search boxes sit among other fields without being part of their form.
        if is_search(control) {
            runs.insert(0, vec![index]);
            continue;
        }
        links = if control.role == Role::Link { links + 1 } else { 0 };
        let before = index.checked_sub(1).map(|before| &controls[before]);
        // A dialog is one form, whatever its header and footer are marked as.
        let is_apart = before.is_some_and(|before| match control.overlay {
            _ if before.form.is_some() => true,
            Some(_) => before.overlay != control.overlay,
            None => region(before) != region(control) || links == LINKS_BETWEEN_FORMS,
        });
        match runs.last_mut() {
            Some(run) if !is_apart => run.push(index),
            _ => runs.push(vec![index]),
        }
    }
    runs
}

/// Dialogs and cards often keep a form's buttons just after its end, or make them of links.
fn is_footer(run: &[usize], form: &[usize], controls: &[Control]) -> bool {
    let (Some(&start), Some(&first), Some(&last)) = (run.first(), form.first(), form.iter().max()) else {
        return false;
    };
    (first..=last + 1).contains(&start)
        && controls[start].overlay == controls[last].overlay
        && !form.iter().any(|index| controls[*index].is(Flag::Submit))
}
