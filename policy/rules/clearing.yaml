# What gets an overlay out of a scenario's way. No rule may confirm or repeat anything, so there is no
# "Yes", "Continue" or "Try again". The word lists are those of default.yaml.
format: 1

rules:
  - name: answer-consent-banner
    why: a consent banner is in the way
    page: {labels: [uninvited, consent]}
    control: {overlay: uninvited, role: [button, link, clickable], name: $accept, not_name: $settings}
    prefer: [{role: button}]
    do: click
    confidence: 0.95
    expect: gone

  # "Cancel order" and "Close account" dismiss nothing.
  - name: close-overlay
    why: an overlay is in the way
    control:
      role: [button, link, clickable]
      name: ['/^(close|dismiss|cancel)( (this )?(dialog|banner|popup|modal|window|message|notification))?\W*$/',
             no thanks, no thank you, not now, maybe later, remind me later, got it, '/^(later|skip|x)$/',
             "×", "✕", "✖", "╳", "/^(关闭|關閉|取消|跳过|稍后|暂不)$/", 以后再说, 知道了, 不再提示]
    prefer: [{role: button}]
    do: click
    confidence: 0.95
    expect: gone
    patience: 3

  - name: escape-overlay
    why: an overlay is in the way
    do: escape
    confidence: 0.8
    expect: gone

  - name: acknowledge-notice
    why: an uninvited notice is in the way
    control: {overlay: uninvited, role: [button, clickable], name: ['/^(ok|okay|好的)\W*$/', i understand]}
    do: click
    confidence: 0.7
    expect: gone
