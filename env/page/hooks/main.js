// Runs in the page's own world before any of its scripts, and answers the agent's questions.

import { ANSWER, declaredRoots, QUESTION } from "../shared.js";
import { pageTask } from "../tasks/none.js";
import { advanceTo, clock, installClock, rewind } from "./clock.js";
import { installErrors } from "./errors.js";
import { hasKeyListeners, installListeners, isFocusGuarded, reactions } from "./listeners.js";
import { listen, wrap } from "./natives.js";
import { installRandom, mixIntoRandom, seedRandom } from "./random.js";
import { holdSockets, installSockets, releaseSockets } from "./sockets.js";
import {
  beginStep,
  endStep,
  hasTimers,
  installTimers,
  nextTimerIn,
  runTimer,
  runTimerWithin,
  useRealClock,
} from "./timers.js";
import { activity, busyWith, installWork } from "./work.js";

const NativeCustomEvent = CustomEvent;
const channel = performance;
const send = channel.dispatchEvent.bind(channel);

/** @type {Hooks} */
const hooks = {
  beginStep({ step, least, mayWrite }) {
    mixIntoRandom(step);
    releaseSockets(mayWrite);
    beginStep(least);
  },
  runTimer,
  runTimerWithin,
  advanceClock: (milliseconds) => advanceTo(clock.elapsed + milliseconds),
  isClockVirtual: () => clock.virtual,
  endStep() {
    endStep();
    holdSockets();
    const task = pageTask && window === top ? { ignore: pageTask.ignore, probe: pageTask.read() } : null;
    return { reactions: reactions(), task, content: SETTINGS.content, touch: SETTINGS.touch };
  },
  hasTimers,
  hasKeyListeners,
  isFocusGuarded,
  useRealClock,
  adoptRoot: (root) => void declaredRoots.set(root.host, root),
  status() {
    const status = { busy: busyWith(), next: nextTimerIn(), virtual: clock.virtual, ...activity };
    activity.hadEvent = activity.hasRequested = activity.awaitsFrame = false;
    return status;
  },
  startTask({ seed, fresh }) {
    // Timers of the last episode can be neither left to run nor taken from the code that counts on them.
    if (!pageTask || (!fresh && hasTimers())) return false;
    rewind();
    seedRandom(seed);
    if (!fresh) return pageTask.restart(seed);
    pageTask.start(seed);
    return true;
  },
};

/** @param {CustomEvent<{name: keyof Hooks, argument: never} | null>} question */
function answer(question) {
  question.preventDefault();
  // Each read of it copies it from the other world.
  const asked = question.detail;
  if (!asked) return;
  let detail;
  try {
    detail = { value: hooks[asked.name](asked.argument) };
  } catch (error) {
    detail = { error: `${error}` };
  }
  send(new NativeCustomEvent(ANSWER, { detail }));
}

// A frame's or popup's first document can take over the window of the blank one, hooks and all.
const hooked = !send(new NativeCustomEvent(QUESTION, { cancelable: true }));
if (!hooked) {
  listen(channel, QUESTION, answer);
  installClock();
  installTimers();
  installRandom();
  installErrors();
  installSockets();
  installWork();
  // Any app may count on events that come with a frame. A task that does has observers, or scrolls.
  activity.observes = !pageTask;
  installListeners();
  // The print dialog blocks the page, and the protocol cannot close it.
  wrap(window, "print", () => {});
}
