import { Component, createElement as h, useState } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter, Link, Outlet, RouterProvider } from "react-router";

const form = BROKEN ? {} : { owner: { name: "Ann" } };

class Boundary extends Component {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });

  render() {
    return this.state.failed ? "Sorry" : this.props.children;
  }
}

function Owner() {
  const [isOpen, setOpen] = useState(false);
  return h("button", { type: "button", onClick: () => setOpen(true) }, isOpen ? form.owner.name : "Owner");
}

const links = ["Team", "Pricing"].map((name) => h(Link, { key: name, to: `/${name.toLowerCase()}` }, name));
const children = [
  { path: "team", Component: () => h("h1", null, "Write to ", form.owner.mail) },
  { path: BROKEN ? "prices" : "pricing", element: h("h1", null, "Pricing") },
];
const element = h("main", null, links, h(Boundary, null, h(Owner)), h(Outlet));
const router = createBrowserRouter([{ path: "/", element, children }]);
createRoot(document.getElementById("root")).render(h(RouterProvider, { router }));
