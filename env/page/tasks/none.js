// Stands where a task's script would, when there is none.

/** @type {PageTask | null} */
export const pageTask = null;
