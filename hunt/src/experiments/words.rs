//! The words by which the experiments read a control or a message. They are English and Chinese.
//!
//! Each list errs on the side of no finding: a word that is missing costs an experiment, or leaves a bug unseen.

use domgym_env::{Control, local_part};
use regex::regex;

/// What says what a control does. A link that is only an icon has its address, such as `/books/edit/7`.
pub fn label(control: &Control) -> &str {
    control.href.as_deref().filter(|_| control.name.is_empty()).map_or(&control.name, local_part)
}

/// Of a button that sends a form for another purpose than to store it.
pub fn does_not_save(name: &str) -> bool {
    regex!(
        r"(?i)\b(cancel|preview|discard|back|reset|delete|remove|test|check|validate|copy|duplicate|clone|log ?in|sign ?(in|up))\b|取消|预览|删除|重置|登录"
    )
    .is_match(name)
}

pub fn saves(name: &str) -> bool {
    !does_not_save(name)
        && regex!(
            r"(?i)\b(save|update|apply|submit|ok|done|confirm|change|rename|publish|store|keep)\b|保存|提交|确[定认]|更新"
        )
        .is_match(name)
}

/// Of a button or a message, if it leaves no doubt that the form's values are stored, as "Submit" and "Thanks" do.
pub fn says_stored(text: &str) -> bool {
    regex!(r"(?i)\b(sav|updat|stor|chang|renam)e[ds]?\b|\bappl(y|ied)\b|保存|更新").is_match(text)
}

/// Of a button that sends a form to make a record.
pub fn makes(name: &str) -> bool {
    !does_not_save(name)
        && regex!(r"(?i)\b(add|create|post|send|insert|record|book)\b|添加|创建|发[送表布]").is_match(name)
}

pub fn edits(name: &str) -> bool {
    regex!(r"(?i)\b(edit|modify|change|rename|update|revise|amend|pencil)\b|^[✎✏]|编辑|修改").is_match(name)
}

pub fn deletes(name: &str) -> bool {
    regex!(r"(?i)\b(delete|remove|destroy|trash|erase)\b|^[×✕✖✗🗑]|删除|移除").is_match(name)
}

/// Of a checkbox or an option that removes something, or takes its record out of the usual list.
pub fn takes_away(name: &str) -> bool {
    deletes(name) || regex!(r"(?i)\b(clear|archived?|hidden|hide|done|completed?|closed|draft|private|inactive|disabled?|cancell?ed)\b").is_match(name)
}

pub fn closes(name: &str) -> bool {
    regex!(r"(?i)\b(close|cancel|dismiss|times)\b|^[×✕x]$|关闭|取消").is_match(name)
}

pub fn confirms(name: &str) -> bool {
    let agrees = regex!(r"(?i)^(yes|ok|confirm|sure|continue)\b|you sure|确[定认]|^是").is_match(name);
    (agrees || deletes(name)) && !regex!(r"(?i)^(no|cancel|keep)\b|\bnot\b|n't").is_match(name)
}

/// How surely a control leads to the next rows of a list. The lower, the surer: `»` may lead to the last ones.
pub fn next_rank(name: &str) -> Option<u8> {
    let worded = regex!(
        r"(?i)^\W*((go to )?next( page)?|older( \w+)?|(load|show|see|view) (\d+ )?more( \w+)?|more|下一页|加载更多)\W*$"
    );
    let signs = ["›", ">", "→", "»"].iter().position(|sign| *sign == name);
    worded.is_match(name).then_some(0).or(signs.map(|rank| rank as u8 + 1))
}

/// Of a control that leads to the earlier rows of a list.
pub fn goes_back(name: &str) -> bool {
    regex!(r"(?i)^\W*((go to )?prev(ious)?( page)?|newer( \w+)?|上一页)\W*$|^[‹«<←]$").is_match(name)
}

pub fn reports_success(text: &str) -> bool {
    let done = regex!(
        r"(?i)\b(saved|created|added|updated|changed|deleted|removed|sent|submitted|stored|recorded|success(ful(ly)?)?|thanks?|done)\b|成功|已(保存|添加|删除|更新|提交)"
    );
    done.is_match(text) && !reports_trouble(text)
}

/// Whether it says that something failed, or has not happened yet.
pub fn reports_trouble(text: &str) -> bool {
    regex!(
        r"(?i)\b(errors?|fail\w*|not|cannot|unable|unsaved|invalid|again|retry\w*|offline|problem|wrong|sorry|oops|unavailable|pending|queued|scheduled|saving|sending|syncing|await\w*|moderat\w+|approv\w+|verif\w+|confirmation|check your|undo|refresh|reload)\b|n['’]t\b|失败|错误|重试|审核|撤销"
    )
    .is_match(text)
}

/// Whether it says that somebody else has changed the same thing.
pub fn tells_of_conflict(text: &str) -> bool {
    regex!(r"(?i)\b(conflict\w*|(some(one|body)( else)?|another user)\b.{0,30}\b(chang|edit|modif|updat)|(changed|edited|modified|updated) (by (some|another)|since|while|in the mean))|冲突")
        .is_match(text)
}

/// Whether it tells the user that they lack a right.
pub fn refuses(text: &str) -> bool {
    regex!(
        r"(?i)\b(denied|forbidden|unauthori[sz]ed|not (authori[sz]ed|allowed|permitted)|(no|not have|n['’]t have|lacks?|insufficient|need|requires?)\b.{0,30}\b(permissions?|access|rights|privileges)|(please|must) (log|sign) ?in|admin\w* only|only (for )?admin\w*)\b|无权|权限不足|拒绝访问|请先?登录"
    )
    .is_match(text)
}

/// The same for a record's own row, whose values may be any words.
pub fn marks_unsaved(text: &str) -> bool {
    regex!(r"(?i)\b(error|fail\w*|retry|unsaved|saving|sending|syncing|await\w*|moderat\w+|undo)\b|(not|n['’]t)( be)? (saved?|sen[dt])").is_match(text)
}

/// Whether it asks the user to confirm an action.
pub fn asks(text: &str) -> bool {
    text.ends_with('?') && !regex!(r"(?i)fail|error|could ?n|unable|retry|again").is_match(text)
}

/// Whether it changes by itself, or with each visit.
pub fn is_about_time(text: &str) -> bool {
    regex!(
        r"(?i)\b(ago|now|today|yesterday|seconds?|secs?|minutes?|mins?|hours?|ms|visits?|visitors?|views?|viewed|online|version|revision)\b|\d:\d\d|[秒钟时]前|刚刚"
    )
    .is_match(text)
}

/// Of a field that is about one submission, and is not stored with its record.
pub fn is_transient(field: &str) -> bool {
    regex!(
        r"(?i)\b(reason|log|comments?|revision|changes?|message|summary|password|confirm\w*|code|add|new|search|notify|send|remember|agree|accept|terms|another|minor|preview|captcha|secret|token|key)\b"
    )
    .is_match(field)
}

/// Of a field or of a button beside it, if the field is meant for markup.
pub fn names_markup(text: &str) -> bool {
    regex!(r"(?i)\b(html|markdown|markup|wiki\w*|rich|code|source|template|svg|xml|bold|italics?)\b|富文本")
        .is_match(text)
}

/// Of a request that only asks, though its method is that of a write.
pub fn only_asks(route: &str) -> bool {
    regex!(r"(?i)\b(search|query|filter|preview|render|validate|suggest)\b[^/]*/?$").is_match(route)
}

/// Of one that only tells the server what the user has done.
pub fn only_reports(route: &str) -> bool {
    regex!(r"(?i)\b(track|logs?|events?|analytics|metrics|stats|ping|beacon|telemetry)/?$").is_match(route)
}

/// Of a control or its request, if it sets how the page is shown. That takes effect whether or not it is stored.
pub fn sets_view(text: &str) -> bool {
    regex!(r"(?i)\b(prefs|preferences|newest|oldest|sort\w*|(a|de)scending|theme|dark|compact|layout|sidebar|collapse|expand)\b|排序|主题")
        .is_match(text)
}

/// Of a control that leads to a form.
pub fn opens_form(name: &str) -> bool {
    edits(name) || regex!(r"(?i)\b(new|add|create)\b|^\+|新[建增]|添加").is_match(name)
}
