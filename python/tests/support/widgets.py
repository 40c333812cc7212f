"""Small widgets that work only as a person uses them. Each shows its value as the page's title."""

SEGMENTS = """<div role=group id=date></div><script>{
const units = [["Day", "DD", 31], ["Month", "MM", 12], ["Year", "YYYY", 9999]]
const parts = units.map(([name, blank, max], n) => {
  const part = document.createElement("span")
  let typed = ""
  Object.assign(part, {role: "spinbutton", ariaLabel: name, ariaValueMin: 1, ariaValueMax: max})
  Object.assign(part, {contentEditable: true, textContent: blank, onfocus: () => typed = ""})
  part.onbeforeinput = (event) => {
    event.preventDefault()
    if (!/^\\d$/.test(event.data)) return
    part.textContent = (typed += event.data).padStart(blank.length, 0)
    document.title = date.textContent
    if (typed.length == blank.length) parts[n + 1]?.focus()
  }
  date.append(part, n < 2 ? "." : "")
  return part
})}</script>"""

# They do not move the focus on.
BOXES = f"""<div oninput="document.title = [...this.children].map((box) => box.value).join('')">
{"".join(f'<input aria-label="Box {number}" maxlength=1 size=1>' for number in range(1, 5))}</div>"""

# It shows its mask only a moment after it gets the focus.
MASKED = """<input aria-label=Phone id=phone onfocus="setTimeout(() => value ||= '___-____', 10)"><script>
for (const type of ["paste", "beforeinput"]) phone.addEventListener(type, (event) => event.preventDefault())
phone.addEventListener("keypress", ({key}) => document.title = phone.value = phone.value.replace("_", key))
</script>"""

SHOWN_MASK = """<input aria-label=Phone value=___-____ onbeforeinput="return false"
  onkeypress="document.title = value = value.replace('_', event.key)">"""

THUMB = """<span style="display: block; position: relative; width: 20px; height: 20px; background: teal">
<input type=range max=20 value=0 aria-label=Seats oninput="document.title = value"
  style="position: absolute; width: 100%; height: 100%; margin: -1px; clip: rect(0 0 0 0)"></span>"""

# It runs from right to left, has no page keys, and shows its value a frame late.
DRAWN_SLIDER = """<div role=slider tabindex=0 aria-label=Balance id=knob
  aria-valuemin=-50 aria-valuemax=50 aria-valuenow=0 style="width: 20px; height: 20px"></div><script>{
let now = 0, step = 5
knob.onkeydown = ({key}) => {
  now += {ArrowLeft: step, ArrowRight: -step}[key] ?? 0
  requestAnimationFrame(() => document.title = knob.ariaValueNow = now)
}}</script>"""

SORTED = """<ul id=list style="width: 12em; user-select: none"></ul><script>
for (const name of ["Plan", "Build", "Ship"])
  list.innerHTML += `<li role=button style="cursor: grab; padding: 1em">${name}`
list.onpointerdown = (down) => {
  let lifted, over
  onpointermove = ({x, y}) => {
    if (lifted) requestAnimationFrame(() => over = document.elementFromPoint(x, y))
    lifted ||= Math.abs(y - down.y) > 5
  }
  onpointerup = () => {
    onpointermove = onpointerup = null
    over?.after(down.target)
    document.title = [...list.children].map((item) => item.textContent)
  }
}</script>"""
