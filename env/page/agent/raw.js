// Cuts short a document that is no page, such as a long JSON answer. To lay out megabytes of it would
// take the browser gigabytes and many seconds.

const LONGEST_RAW_TEXT = 200000;

export function limitRawDocument() {
  if (/html|svg|^(image|audio|video)|pdf/.test(document.contentType)) return;
  const observer = new MutationObserver(() => {
    const root = document.documentElement;
    const text = root?.textContent ?? "";
    if (text.length <= LONGEST_RAW_TEXT) return;
    observer.disconnect();
    window.stop();
    (document.querySelector("pre") ?? root).textContent = text.slice(0, LONGEST_RAW_TEXT);
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true });
}
