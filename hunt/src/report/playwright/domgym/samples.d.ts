/** The files that the explorer uploads. `samples.js` is generated along with the tests. */
export const SAMPLES: { extensions: string[]; types: string[]; base64: string }[];
