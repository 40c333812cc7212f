/** Puts the value that a library reports where a test can read it. */
export function show(value) {
  document.title = `${value}`;
}
