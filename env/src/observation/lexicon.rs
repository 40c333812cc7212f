//! What a control's name says that it does, in English and Chinese. Such meanings carry over from app
//! to app, where hashed text does not.

use std::sync::LazyLock;

use regex::RegexSet;
use rustc_hash::FxHashSet;

/// Each meaning with its English words, matched whole, and its Chinese ones, matched anywhere.
pub(super) const MEANINGS: [(&str, &str, &str); 10] = [
    (
        "commit",
        "submit|save|ok|confirm|apply|send|done|finish|yes|publish|update|post|pay|order",
        "提交|保存|确定|确认|发送|完成|发布",
    ),
    (
        "create",
        "add|new|create|insert|compose|upload|import|register|sign up|duplicate|copy",
        "添加|新建|新增|创建|上传|导入|注册",
    ),
    (
        "edit",
        "edit|change|modify|rename|settings|preferences|options|manage|configure",
        "编辑|修改|设置|管理",
    ),
    ("delete", "delete|remove|trash|clear|destroy|discard|reset", "删除|移除|清空|清除|重置"),
    ("dismiss", "cancel|close|dismiss|no|skip|later|reject|decline", "取消|关闭|跳过|拒绝|稍后"),
    ("accept", "accept|agree|allow|got it", "接受|同意|允许|知道了"),
    (
        "onward",
        "next|continue|more|start|checkout|open|view|details|show|expand",
        "下一|继续|更多|开始|查看|详情|展开|结算",
    ),
    ("back", "back|previous|prev|home|return", "返回|上一|首页"),
    ("search", "search|find|filter|sort|query", "搜索|查找|筛选|排序|查询"),
    (
        "aside",
        "help|about|docs|documentation|privacy|terms|download|export|print|rss",
        "帮助|关于|隐私|下载|导出|打印",
    ),
];

const MINOR_WORDS: &str = "a an the and or but then of in into on onto at to from by for with as is are was be been \
    it its this that these those there i me my you your he him his she her we our they them their s please can could \
    would will should do does has have so if 的 了 请 和 在 把 将";

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = MEANINGS.map(|(_, english, chinese)| format!(r"(?i-u:\b(?:{english})\b)|{chinese}"));
    RegexSet::new(patterns).expect("the word lists are plain words")
});

/// Whether `name` has each of [`MEANINGS`].
pub(super) fn meanings(name: &str) -> [bool; MEANINGS.len()] {
    let mut found = [false; MEANINGS.len()];
    PATTERNS.matches(name).iter().for_each(|index| found[index] = true);
    found
}

/// Whether `word`, in lower case, is an article, a pronoun or the like.
pub(super) fn is_minor(word: &str) -> bool {
    static MINOR: LazyLock<FxHashSet<&str>> = LazyLock::new(|| MINOR_WORDS.split(' ').collect());
    MINOR.contains(word)
}

/// The number that `word` spells out.
pub(super) fn cardinal(word: &str) -> Option<f64> {
    const NAMES: [&str; 11] =
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    NAMES.iter().position(|name| *name == word).map(|number| number as f64)
}

/// The place in an order that `word` names, after the word `before`: third, 3rd, 第三.
pub(super) fn ordinal(before: &str, word: &str) -> Option<usize> {
    let among = |names: &str| names.split(' ').position(|name| name == word).map(|index| index + 1);
    if before == "第" {
        return among("一 二 三 四 五 六 七 八 九 十").or_else(|| word.parse().ok());
    }
    among("first second third fourth fifth sixth seventh eighth ninth tenth").or_else(|| {
        ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)?.parse().ok())
    })
}
