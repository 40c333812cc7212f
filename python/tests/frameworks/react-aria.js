import { createElement as h } from "react";
import {
  DateField,
  DateInput,
  DateSegment,
  Label,
  Slider,
  SliderThumb,
  SliderTrack,
} from "react-aria-components";
import { createRoot } from "react-dom/client";
import { show } from "./show.js";

const segments = h(DateInput, null, (segment) => h(DateSegment, { segment }));
const date = h(DateField, { onChange: show }, h(Label, null, "Due"), segments);
const thumb = h(SliderThumb, { style: { width: 20, height: 20, top: 10, background: "teal" } });
const track = h(SliderTrack, { style: { width: 300, height: 20 } }, thumb);
const slider = h(Slider, { maxValue: 500, onChange: show }, h(Label, null, "Seats"), track);
createRoot(document.getElementById("root")).render(h("div", { style: { margin: 40 } }, date, slider));
