// Fills the local storage of a saved login, before the page's scripts look for it.

export function installStorage() {
  const saved = SETTINGS.storage.find(({ origin }) => origin === location.origin);
  try {
    // Only an empty storage is filled, so that what the app has since stored or renewed stays.
    if (!saved || localStorage.length > 0) return;
    for (const { name, value } of saved.localStorage) localStorage.setItem(name, value);
  } catch {
    // A sandboxed frame has no storage.
  }
}
