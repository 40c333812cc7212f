// `shop.cjs PORT`, once compiled: the same shop, in the workers of a cluster.

import cluster from "node:cluster";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";

interface Till {
  card?: { number: string };
}

const HOME = `<a href=/about>About</a> <a href=/stock>Stock</a> <form method=post action=/pay>
<button name=how value=card>Card</button> <button name=how value=cash>Cash</button></form>
<script type=module src=/page.mjs></script>`;

function pay(how: string, till: Till): string {
  if (how === "card") {
    return till.card!.number; // card
  }
  return "x".repeat(-1); // cash
}

export function refund(): string {
  return "refunded"; // never
}

async function page(request: IncomingMessage): Promise<string> {
  if (request.url === "/pay") return pay((await text(request)).slice(4), {});
  if (request.url?.startsWith("/page.mjs")) return readFileSync(__dirname + request.url, "utf8");
  if (request.url === "/stock") {
    console.error(new Error(`no stock for ${request.headers["x-key"]}`)); // logged
  }
  if (request.url === "/about") {
    return "<h1>About</h1><a href=/>Home</a>"; // about
  }
  return HOME;
}

if (cluster.isPrimary) {
  cluster.fork();
  cluster.fork();
} else {
  createServer(async (request, response) => {
    try {
      const type = request.url === "/page.mjs" ? "text/javascript" : "text/html";
      const body = await page(request);
      response.writeHead(200, { "Content-Type": type }).end(body);
    } catch (error) {
      response.writeHead(500, { "Content-Type": "text/html" }).end("Sorry");
      setImmediate(() => console.error((error as Error).stack));
    }
  }).listen(Number(process.argv[2]), "127.0.0.1");
}
