//! Finds what HTML would declare and a desktop app does not: the label of a field, and the controls of a form.

use itertools::Itertools;

use crate::page::{Control, Flag, NodeKind, Page, Role};

/// How far above a field its label may stand, in pixels.
const LABEL_REACH: f32 = 30.0;

/// Gives each field the nearest text to its left, or else right above it: as its name, or as context if it has one.
pub(super) fn name_by_labels(page: &mut Page) {
    let mut names = Vec::new();
    for (index, node) in page.content.iter().enumerate() {
        let Some(control) = node.control.filter(|it| wants_label(&page.controls[*it])) else { continue };
        let [x, y, width, height] = node.rect;
        let distance = |[left, top, wide, tall]: [f32; 4]| {
            let is_beside = (top + tall / 2.0 - y - height / 2.0).abs() < height.min(40.0) / 2.0
                && left + wide <= x + 4.0;
            let is_above =
                (-4.0..LABEL_REACH).contains(&(y - top - tall)) && left < x + width && left + wide > x;
            (is_beside || is_above)
                .then_some((!is_beside, if is_beside { x - left - wide } else { y - top - tall } as i32))
        };
        let top = ancestors(page, index).last();
        let labels = page.content.iter().enumerate().filter(|(other, it)| {
            it.kind == NodeKind::Text && it.text.len() < 60 && ancestors(page, *other).last() == top
        });
        let nearest = labels.filter_map(|(_, label)| Some((distance(label.rect)?, &label.text))).min();
        names.extend(nearest.map(|(_, text)| (control, text.trim_end_matches([':', ' ']).to_owned())));
    }
    for (index, label) in names {
        let control = &mut page.controls[index];
        // Qt has often taken the same label for the name already.
        if control.name.is_empty() || control.name.trim_end_matches([':', ' ']) == label {
            control.name = label;
        } else if control.context.is_empty() {
            control.context = label;
        }
    }
}

/// Makes a form of each least group that holds a field and a button that sends it.
pub(super) fn group(page: &mut Page) {
    let nodes = page.content.iter().enumerate().filter_map(|(index, node)| Some((index, node.control?)));
    let around = nodes.map(|(node, control)| (control, ancestors(page, node).collect_vec())).collect_vec();
    let mut roots = Vec::new();
    for (_, groups) in around.iter().filter(|(field, _)| page.controls[*field].role == Role::Textbox) {
        let button_in = |group: &usize| {
            let inside =
                around.iter().filter(|(_, groups)| groups.contains(group)).map(|(control, _)| *control);
            let is_dialog = page.content[*group].kind == NodeKind::Dialog;
            let ranked =
                inside.rev().filter_map(|it| Some((it, rank_as_sender(&page.controls[it], is_dialog)?)));
            Some((*group, ranked.min_by_key(|(_, rank)| *rank)?.0))
        };
        roots.extend(groups.iter().find_map(button_in));
    }
    page.controls.iter_mut().for_each(|control| control.flags.set(Flag::Submit, false));
    let roots = roots.into_iter().unique().collect_vec();
    for (index, groups) in &around {
        let form = groups.iter().find_map(|group| roots.iter().position(|(root, _)| root == group));
        let control = &mut page.controls[*index];
        if let Some(form) = form.filter(|_| control.role != Role::MenuItem && !control.is(Flag::Navigation)) {
            control.form = Some(form as u32);
            control.flags.set(Flag::Submit, roots[form].1 == *index);
        }
    }
}

fn wants_label(control: &Control) -> bool {
    (control.field.is_some() && !control.is(Flag::Multiline))
        || (control.role == Role::Button && control.path.contains("combo"))
}

/// How well `control` would do as the button that sends a form, from 0 for the best. Qt makes any button the default while
/// it has the focus, so that comes second.
fn rank_as_sender(control: &Control, is_in_dialog: bool) -> Option<usize> {
    let backs_out =
        regex::regex!(r"(?i)^(cancel|close|help|no|browse|reset|delete|remove|clear|minimize|maximize)\b");
    let affirms = regex::regex!(
        r"(?i)^(ok|save|add|apply|create|send|submit|find|search|go|open|insert|rename|update|next|done)\b"
    );
    let is_plain_button = control.path.ends_with(">button")
        && !control.is(Flag::Navigation)
        && !backs_out.is_match(&control.name);
    let (is_default, affirms) = (control.is(Flag::Submit), affirms.is_match(&control.name));
    [affirms && is_default, affirms, is_default, is_in_dialog]
        .iter()
        .position(|holds| *holds && is_plain_button)
}

fn ancestors(page: &Page, node: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(page.content[node].parent, |it| page.content[*it].parent)
}
