// Makes the network fail or lag for one step, as an experiment did.

import { setTimeout as sleep } from "node:timers/promises";

/** How long a page has to send the request that a condition is about. It may wait for a pause in the typing. */
const SENDING_MS = 3000;
/** How long it has to deal with one answer before it gets the next. */
const REACTING_MS = 400;
/** The longest pause that still makes a double click. */
const BETWEEN_CLICKS_MS = 400;
/** Playwright's own click waits for a form's answer, so none is held for ever. */
const SLOW_LIMIT_MS = 5000;

/** @typedef {"failing-writes" | "late-answers" | "slow-connection"} Condition */
/**
 * A request to the app that the browser has paused.
 * @typedef {object} Paused
 * @property {boolean} isRead
 * @property {boolean} isCall Whether a script sent it.
 * @property {boolean} isAnswered Whether it is paused for the second time, on its way back.
 * @property {(options?: {interceptResponse: boolean}) => void} resume
 * @property {() => void} fail Answers it with status 500.
 */

export class Conditions {
  /** @type {Condition | undefined} For the next step. */
  next;
  /** @type {Condition | undefined} */
  present;
  /** Why the last condition had no effect, if it had none. An earlier one may have met only a dialog's question. */
  objection = "";
  /** The requests of this step that its condition applied to. */
  #met = 0;
  /** @type {Paused[]} */
  #late = [];
  #isOvertaken = false;
  #answered = 0;
  /** @type {Paused[]} */
  #slow = [];

  beginStep() {
    [this.present, this.next, this.#met] = [this.next, undefined, 0];
  }

  /** To be called once all of the step's input has been given. */
  async endInput() {
    if (!this.present) return;
    const request = this.present === "late-answers" ? "read" : "write";
    const objection = `the page sent no ${request} that ${this.present} could apply to`;
    this.objection = (await until(() => this.#met > 0, SENDING_MS)) ? "" : objection;
    if (this.present === "slow-connection") this.#deliverSlowAnswers();
  }

  /** Sends the reads that were held back, once a later one has had the time to go first. */
  async sendLateRequests() {
    if (!this.#late.length) return;
    if (!this.#isOvertaken && (await until(() => this.#isOvertaken, SENDING_MS))) await sleep(REACTING_MS);
    // Typing may have sent several, and the page must end with the answer to the last of them.
    for (const request of this.#late.splice(0)) {
      const answered = this.#answered;
      request.resume({ interceptResponse: true });
      if (await until(() => this.#answered > answered, SENDING_MS)) await sleep(REACTING_MS);
    }
    this.#isOvertaken = false;
  }

  /**
   * Waits until the server has dealt with what click number `count` has sent. Another click would cancel a plain
   * form that is still unsent.
   * @param {number} count
   */
  async awaitClick(count) {
    if (await until(() => this.#met >= count, count === 1 ? SENDING_MS : BETWEEN_CLICKS_MS))
      await until(() => this.#slow.length >= count, SENDING_MS);
  }

  /** @param {Paused} request */
  decide(request) {
    const { isRead, isCall, isAnswered } = request;
    if (isAnswered) {
      this.#answered++;
      if (this.present !== "slow-connection") return request.resume();
      this.#slow.push(request);
      setTimeout(() => this.#slow.includes(request) && this.#deliverSlowAnswers(), SLOW_LIMIT_MS).unref();
      return;
    }
    if (this.present === "failing-writes" && isCall && !isRead) request.fail();
    else if (this.present === "late-answers" && isCall && isRead) this.#late.push(request);
    else if (this.present === "slow-connection" && !isRead) request.resume({ interceptResponse: true });
    else {
      this.#isOvertaken ||= isCall && isRead && this.#late.length > 0;
      return request.resume();
    }
    this.#met++;
  }

  #deliverSlowAnswers() {
    this.present = undefined;
    for (const answer of this.#slow.splice(0)) answer.resume();
  }
}

/**
 * Whether `holds` came true in time.
 * @param {() => boolean} holds
 * @param {number} limit
 */
async function until(holds, limit) {
  for (const began = Date.now(); !holds() && Date.now() - began < limit; ) await sleep(20);
  return holds();
}
