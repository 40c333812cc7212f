import Inputmask from "inputmask";
import { show } from "./show.js";

const root = document.getElementById("root");
root.innerHTML = "<label>Phone <input></label> <label>Due <input></label>";
const [phone, due] = root.querySelectorAll("input");
const oncomplete = ({ target }) => show(target.value);
Inputmask({ mask: "(999) 999-9999", oncomplete }).mask(phone);
Inputmask({ alias: "datetime", inputFormat: "dd/MM/yyyy", oncomplete }).mask(due);
