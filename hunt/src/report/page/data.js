// The run's data, and the look-ups that several views share.

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { report } = data;

export const statesById = new Map(report.graph.states.map((state) => [state.id, state]));
/** An id is a hash. People get a state's place in the order first seen. */
export const stateNumbers = new Map(report.graph.states.map((state, index) => [state.id, index + 1]));
export const evidenceById = new Map(report.evidence.map((piece) => [piece.id, piece]));
export const findingsById = new Map([...report.findings, ...report.suspicions].map((it) => [it.id, it]));
