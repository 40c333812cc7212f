// Gives a file input files that are made in the page, so that the browser needs no access to our disk.

/**
 * @param {HTMLInputElement} input
 * @param {{name: string, type: string, base64: string}[]} files
 */
export function giveFiles(input, files) {
  const transfer = new DataTransfer();
  for (const { name, type, base64 } of files) {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    transfer.items.add(new File([bytes], name, { type }));
  }
  input.files = transfer.files;
  input.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  input.dispatchEvent(new Event("change", { bubbles: true }));
}
