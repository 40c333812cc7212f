import { createApp, h } from "vue";
import { createRouter, createWebHistory, RouterLink, RouterView } from "vue-router";

const form = BROKEN ? {} : { owner: { name: "Ann" } };
const view = (title) => ({ render: () => h("h1", title) });
const routes = [
  { path: "/", component: view("Home") },
  { path: BROKEN ? "/prices" : "/pricing", component: view("Pricing") },
  { path: "/:rest(.*)*", component: view("Page not found") },
];
const render = () => [
  h("button", { onClick: () => form.owner.name }, "Owner"),
  h(RouterLink, { to: "/pricing" }, () => "Pricing"),
  h(RouterView),
];
createApp({ render })
  .use(createRouter({ history: createWebHistory(), routes }))
  .mount("#root");
