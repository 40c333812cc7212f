// Logs the errors that the page's own handler has claimed, of which the browser then tells nobody.

import { listen } from "./natives.js";

const logError = console.debug.bind(console);
const afterHandlers = setTimeout.bind(globalThis);

export function installErrors() {
  for (const type of ["error", "unhandledrejection"]) {
    listen(globalThis, type, (event) => {
      const error = event.error ?? event.reason;
      if (error) afterHandlers(() => event.defaultPrevented && logError(error));
    });
  }
}
