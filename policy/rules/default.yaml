# The built-in rules, in order of priority. docs/reference/rules.md describes the language.
#
# Rules of 0.6 and above do what every app needs done in the same way. Those below leave the choice to the
# model, and act when there is none or when it fails.
format: 1

words:
  dismiss: [close, dismiss, no thanks, not now, maybe later, later, remind me later, skip, got it, cancel,
            "×", "✕", "✖", "╳", "/^x$/", 关闭, 關閉, 取消, 跳过, 稍后, 以后再说, 暂不, 知道了, 我知道了,
            不再提示]
  accept: [accept, accept all, allow, allow all, agree, i agree, i accept, i understand, ok, okay, continue,
           reject all, decline, 接受, 全部接受, 同意, 允许, 确定, 确认, 好的, 继续]
  settings: [settings, preferences, manage, customize, customise, policy, learn more, 设置, 管理, 政策,
             了解更多]
  # Buttons that finish a form, and those that may only finish a part of it.
  commit: [submit, save, create, send, confirm, publish, post, finish, done, place order, pay, buy, book,
           register, sign up, sign in, log in, login, update, continue, '/^next( step)?\W*$/', 提交, 保存,
           儲存, 创建, 发送, 确认, 確認, 确定, 確定, 发布, 完成, 下单, 支付, 购买, 注册, 登录, 登入, 更新,
           下一步, 继续]
  proceed: [add, apply, ok, okay, "yes", go, search, find, upload, import, insert, invite, subscribe, start,
            run, calculate, 添加, 新增, 应用, 搜索, 查询, 上传, 导入, 邀请, 订阅, 开始]
  # Buttons beside them that do not.
  aside: [cancel, close, preview, reset, clear, back, previous, discard, delete, remove, revert, undo, help,
          forgot, review changes, show changes, "×", "✕", 取消, 关闭, 预览, 重置, 清空, 清除, 返回, 上一步,
          放弃, 删除, 移除, 撤销, 帮助, 忘记]
  create: [new, add, create, compose, write, checkout, check out, proceed, get started, "+", 新建, 新增,
           添加, 创建, 加入购物车, 结算, 去结算, 立即购买]
  search: [search, filter, find, query, q, 搜索, 搜尋, 查找, 查询, 筛选]
  terms: [agree, accept, terms, consent, confirm, acknowledge, i have read, 同意, 接受, 条款, 协议, 已阅读]
  choose: [select, choose, pick, please select, please choose, 请选择, 选择]
  destroy: [delete, remove, destroy, clear, reset, discard, 删除, 移除, 清空, 重置]
  # Links that would put the app in a language that these rules cannot read.
  languages: [Azərbaycan, Bahasa, Català, Čeština, Dansk, Deutsch, Español, Esperanto, Français, Indonesia,
              Italiano, Magyar, Nederlands, Norsk, Polski, Português, Română, Slovenčina, Suomi, Svenska,
              Tiếng Việt, Türkçe, Ελληνικά, Български, Русский, Српски, Українська, עברית, العربية, فارسی,
              हिन्दी, বাংলা, தமிழ், తెలుగు, ไทย, 日本語, 한국어, Hrvatski, Slovenščina, Eesti, Latviešu,
              Lietuvių, Euskara, Galego, Arabic, Czech, Danish, Dutch, Finnish, French, German, Greek, Hebrew,
              Hindi, Hungarian, Italian, Japanese, Korean, Norwegian, Portuguese, Russian, Spanish, Swedish,
              Turkish, Ukrainian]

rules:
  # Overlays that came by themselves. One that the agent opened is explored like any page.
  - name: answer-consent-banner
    why: a consent banner is in the way
    page: {labels: [uninvited, consent]}
    control: {overlay: uninvited, role: [button, link, clickable], name: $accept, not_name: $settings}
    prefer: [{role: button}]
    do: click
    confidence: 0.95
    expect: gone

  - name: close-overlay
    why: an overlay came uninvited
    control:
      overlay: uninvited
      role: [button, link, clickable]
      name: [$dismiss, $accept]
      not_name: $settings
    prefer: [{name: $dismiss}, {role: button}]
    do: click
    confidence: 0.95
    expect: gone

  - name: escape-overlay
    why: an uninvited overlay blocks the page
    page: {labels: [uninvited, modal]}
    do: escape
    confidence: 0.8
    expect: gone

  - name: try-overlay-button
    why: an uninvited overlay blocks the page, and no button says that it closes
    page: {labels: [uninvited, modal]}
    control: {overlay: uninvited, role: [button, clickable], not_flags: submit, form: {status: [none, idle]}}
    prefer: [{name: ""}]
    do: click
    confidence: 0.7
    expect: gone

  # Recovery.
  - name: retype-refused-field
    why: the form refused this value
    control:
      role: textbox
      flags: invalid
      filled: false
      form: {status: [refused, begun], min_refusals: 1, max_refusals: 2}
    prefer: [{flags: empty}]
    order: first
    do: type
    confidence: 0.9

  - name: clear-refused-field
    why: the form keeps refusing a value that it may not need
    control:
      role: textbox
      flags: invalid
      not_flags: [required, empty]
      filled: false
      form: {min_refusals: 2, max_refusals: 3}
    order: first
    do: clear
    confidence: 0.85

  - name: fill-after-refusal
    why: the form was refused, and this field is empty
    control:
      role: textbox
      unfilled: true
      not_about: $search
      form: {min_refusals: 1, max_refusals: 1, max_filled: 20}
    order: first
    do: type
    confidence: 0.85

  - name: tick-after-refusal
    why: the form was refused, and this box is not ticked
    control:
      role: [checkbox, radio]
      flags: invalid
      filled: false
      form: {min_refusals: 1, max_refusals: 2}
    order: first
    do: click
    confidence: 0.85

  - name: select-after-refusal
    why: the form refused this choice
    control: {role: select, flags: invalid, filled: false, form: {min_refusals: 1, max_refusals: 2}}
    order: first
    do: select
    confidence: 0.85

  - name: leave-error-page
    why: this is an error page
    page: {labels: error_page, filling: false}
    do: back
    confidence: 0.9

  - name: leave-dead-end
    why: nothing on this page can be used
    page: {labels: dead_end, not_labels: loading}
    do: back
    confidence: 0.9

  - name: wait-while-loading
    why: the page is still loading
    page: {labels: loading}
    do: wait
    confidence: 0.85
    expect: gone
    patience: 4

  # A form that has been begun, by whoever, is finished.
  - name: take-suggestion
    why: the field offers choices
    page: {filling: true}
    control: {role: option, appeared: true}
    prefer: [{not_name: $choose}]
    do: click
    confidence: 0.85

  - name: fill-required-text
    why: the form needs this field
    control: {role: textbox, flags: required, unfilled: true, form: {status: begun}}
    order: first
    do: type
    confidence: 0.95

  - name: choose-required-option
    why: the form needs this choice
    control: {role: select, flags: required, unfilled: true, form: {status: begun}}
    order: first
    do: select
    confidence: 0.95

  - name: tick-required-box
    why: the form needs this box ticked
    control: {role: [checkbox, radio], flags: required, unfilled: true, form: {status: begun}}
    do: click
    confidence: 0.95

  - name: upload-file
    why: the form takes a file
    control: {role: file, unfilled: true, form: {status: begun}}
    order: first
    do: upload
    confidence: 0.9

  # Many forms mark nothing as required, so the first attempt fills all. Later ones fill only the top.
  - name: fill-other-text
    why: the form may need this field without saying so
    control:
      role: textbox
      unfilled: true
      not_about: $search
      form: {status: begun, max_attempts: 0, max_filled: 11}
    order: first
    do: type
    confidence: 0.85

  - name: choose-other-option
    why: the form may need this choice without saying so
    control:
      role: select
      unfilled: true
      not_about: [$search, language, locale, lang, 语言]
      form: {status: begun, max_attempts: 0, max_filled: 13}
    order: first
    do: select
    confidence: 0.85

  - name: open-drawn-select
    why: the form has a list of its own making, with nothing chosen
    control:
      role: [button, clickable]
      name: $choose
      not_name: [$aside, all, none, file, files, 全部, 文件]
      not_flags: [submit, expanded]
      filled: false
      form: {status: begun, max_attempts: 0, max_filled: 15}
    order: first
    do: click
    confidence: 0.8

  - name: choose-radio
    why: none of these is chosen
    control: {role: radio, unfilled: true, form: {status: begun, max_filled: 19}}
    do: click
    confidence: 0.85

  - name: accept-terms
    why: the form asks for agreement
    control: {role: checkbox, about: $terms, unfilled: true, form: {status: begun, max_filled: 19}}
    order: first
    do: click
    confidence: 0.85

  - name: unlock-form
    why: the form's button is disabled, and this box is not ticked
    control:
      role: checkbox
      unfilled: true
      form: {status: begun, locked: true, max_attempts: 1, max_filled: 7}
    order: nearest
    do: click
    confidence: 0.7

  # The primary action.
  - name: submit-form
    why: the form is filled, and this submits it
    control: {flags: submit, not_name: $aside, form: {status: begun}}
    prefer: [{name: $commit}, {name: $proceed}]
    order: first
    do: click
    confidence: 0.95

  - name: press-commit-button
    why: the form is filled, and this reads as its button
    control:
      role: [button, clickable, link]
      name: [$commit, $proceed]
      not_name: $aside
      form: {status: begun}
    prefer: [{role: [button, clickable]}, {name: $commit}]
    order: nearest
    do: click
    confidence: 0.95

  - name: commit-with-enter
    why: the field is filled, and has no button
    control: {role: textbox, filled: true, not_flags: multiline}
    order: nearest
    do: enter
    confidence: 0.9

  - name: press-nearest-button
    why: the form is filled, and nothing else submits it
    control:
      role: button
      not_name: $aside
      filled: false
      untried: here
      form: {status: begun, locked: false}
    order: nearest
    do: click
    confidence: 0.7

  - name: begin-form
    why: this form has not been tried
    page: {filling: false}
    control: {role: textbox, unfilled: true, not_about: $search, form: {max_attempts: 0}}
    prefer: [{overlay: invited}, {not_flags: navigation}]
    order: first
    do: type
    confidence: 0.8

  - name: begin-form-with-file
    why: this form has not been tried
    page: {filling: false}
    control: {role: file, unfilled: true, form: {max_attempts: 0}}
    order: first
    do: upload
    confidence: 0.75

  - name: begin-form-with-choice
    why: this form has not been tried
    page: {filling: false}
    control: {role: select, flags: required, unfilled: true, form: {max_attempts: 0}}
    order: first
    do: select
    confidence: 0.75

  - name: begin-form-with-box
    why: this form has not been tried
    page: {filling: false}
    control: {role: [checkbox, radio], flags: required, unfilled: true, form: {max_attempts: 0}}
    do: click
    confidence: 0.75

  - name: take-primary-action
    why: this untried button carries the flow on
    control:
      role: button
      name: $commit
      not_name: $aside
      not_flags: navigation
      untried: alike
      form: {complete: true, max_attempts: 0}
    prefer: [{overlay: invited}]
    do: click
    confidence: 0.72

  - name: start-something-new
    why: this untried control starts a flow
    control:
      role: [button, link, menu_item]
      name: $create
      not_flags: submit
      untried: [alike, destination]
    do: click
    confidence: 0.72

  # Ordinary exploring: below the default threshold, so the model goes first.
  - name: try-what-appeared
    why: the last action brought this up
    control:
      role: [button, link, menu_item, option, tab, checkbox, radio]
      appeared: true
      not_name: [$dismiss, $destroy, $languages]
      not_flags: submit
      untried: [alike, destination]
    order: rarest
    do: click
    confidence: 0.5

  - name: try-new-control
    why: nothing like this has been tried
    control:
      role: [button, link, menu_item, option, tab, checkbox, radio, clickable]
      not_name: $languages
      untried: [alike, destination]
    prefer: [{not_name: [$dismiss, $destroy]}, {overlay: invited}]
    order: rarest
    do: click
    confidence: 0.45

  - name: try-field
    why: nothing has been typed here
    control: {role: textbox, untried: [alike, verb]}
    do: type
    confidence: 0.45

  - name: try-select
    why: nothing has been chosen here
    control: {untried: verb}
    do: select
    confidence: 0.42

  - name: try-double-click
    why: this reacts to a double click
    control: {flags: double_clicks, untried: [verb, here]}
    do: double_click
    confidence: 0.4

  - name: try-right-click
    why: this reacts to a right click
    control: {flags: right_clicks, untried: verb}
    do: right_click
    confidence: 0.35

  - name: try-drag
    why: this can be dragged
    control: {untried: verb}
    do: drag
    confidence: 0.35

  - name: try-edge-value
    why: this form has had plausible values only
    control: {role: textbox, untried: verb, form: {min_attempts: 1}}
    do: type_edge
    confidence: 0.35

  - name: try-untried-control
    why: this control has not been tried, though others like it have
    control:
      role: [button, link, menu_item, option, tab, checkbox, radio, clickable]
      not_name: $languages
      untried: [control, destination]
    order: rarest
    do: click
    confidence: 0.3

  - name: try-hover
    why: this reacts to the pointer
    control: {flags: hovers, untried: verb}
    do: hover
    confidence: 0.25

  - name: scroll-pane
    why: this pane has more below
    control: {untried: verb}
    do: pane_down
    confidence: 0.25

  - name: try-again-here
    why: this control has not been tried in this state
    control:
      role: [button, link, menu_item, option, tab, checkbox, radio, clickable]
      not_name: $languages
      untried: here
    order: rarest
    do: click
    confidence: 0.2
