// Serves one small app in a production build, and prints its address: node serve.js APP broken|healthy

import { createServer } from "node:http";
import { buildSync } from "esbuild";

const [app, twin] = process.argv.slice(2);
const broken = twin === "broken";
const [bundle] = buildSync({
  entryPoints: [`${import.meta.dirname}/${app}.js`],
  bundle: true,
  minify: true,
  write: false,
  define: {
    BROKEN: `${broken}`,
    "process.env.NODE_ENV": '"production"',
    __VUE_OPTIONS_API__: "true",
    __VUE_PROD_DEVTOOLS__: "false",
    __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: "false",
  },
}).outputFiles;

const servers = app === "graphql" && (await import("./graphql-servers.js"));
const handlers = servers ? await servers.graphqlServers(broken) : {};

const SERVER_PAGE = `<a href=/team>Team</a> <a href=/pricing>Pricing</a>
  <button data-controller=owner data-action=owner#show>Owner</button>
  <button data-turbo=false hx-get=/news hx-target=#news>News</button><div id=news></div>`;

const server = createServer((request, response) => {
  const { pathname } = new URL(request.url, "http://app");
  if (pathname in handlers) return handlers[pathname](request, response);
  if (pathname === "/app.js") return response.setHeader("Content-Type", "text/javascript").end(bundle.text);
  const isGone = broken && app === "turbo" && ["/pricing", "/news"].includes(pathname);
  response.writeHead(isGone ? 404 : 200, { "Content-Type": "text/html" });
  if (pathname === "/news") return response.end("Nothing new");
  const body = app === "turbo" ? SERVER_PAGE : "<div id=root></div>";
  response.end(`<!doctype html><title>App</title><script defer src=/app.js></script><body>${body}`);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
process.stdin.on("end", () => process.exit()).resume();
