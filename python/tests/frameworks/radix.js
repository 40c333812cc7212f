import * as Code from "@radix-ui/react-one-time-password-field";
import * as Slider from "@radix-ui/react-slider";
import { createElement as h } from "react";
import { createRoot } from "react-dom/client";
import { show } from "./show.js";

const boxes = Array.from({ length: 6 }, (_, key) => h(Code.Input, { key, style: { width: 20 } }));
const code = h(Code.Root, { onValueChange: show }, boxes, h(Code.HiddenInput));
const style = { display: "block", width: 20, height: 20, background: "teal" };
const slider = h(
  Slider.Root,
  { max: 500, onValueChange: show, style: { display: "block", position: "relative", width: 300 } },
  h(Slider.Thumb, { "aria-label": "Seats", style }),
);
createRoot(document.getElementById("root")).render(h("div", { style: { margin: 40 } }, code, slider));
