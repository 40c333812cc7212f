import Slider from "@mui/material/Slider";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import { DateField } from "@mui/x-date-pickers/DateField";
import { LocalizationProvider } from "@mui/x-date-pickers/LocalizationProvider";
import { createElement as h } from "react";
import { createRoot } from "react-dom/client";
import { show } from "./show.js";

const date = h(DateField, { label: "Due", onChange: (day) => show(day?.format("YYYY-MM-DD")) });
const slider = h(Slider, { "aria-label": "Seats", max: 500, onChange: (_, seats) => show(seats) });
createRoot(document.getElementById("root")).render(
  h(LocalizationProvider, { dateAdapter: AdapterDayjs }, h("div", { style: { margin: 40 } }, date, slider)),
);
