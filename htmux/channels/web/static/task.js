// One task: its conversation, what waits to be sent, and a box for the next prompt.

/** @import { Task, View } from "./types.js" */
import { drawBlocks } from "./blocks.js";
import { act, call } from "./connection.js";
import { describeError, fill, make, soon } from "./dom.js";
import { guardedButton, isDeliberate, restartGuard } from "./guard.js";
import { backButton, drawQuestionRow, drawState } from "./rows.js";
import { state } from "./state.js";
import { time } from "./times.js";

const AT_END_PIXELS = 40;

/**
 * What is in the box. This browser keeps it until it is sent.
 * @typedef {object} Reply
 * @property {string} text
 * @property {number} turn The one at which it was begun, and so the one that it answers.
 * @property {{text: string, reply_id: string}} [tried] The last try. The same text goes with the
 * same id, so that a second try after a lost connection stores nothing more.
 */

/** @param {Task} first @returns {View} */
export function taskView(first) {
  let task = first;
  const { id } = task;
  const draftKey = `htmux.reply-draft.${id}`;
  const tags = make("div", "tags");
  const tools = make("div", "tools");
  const heading = make("div", "heading");
  const conversation = make("div", { class: "conversation", role: "log" });
  const waiting = make("div", "conversation");
  const output = make("pre");
  const terminal = make("details", {}, make("summary", {}, "Its terminal"), output);
  const page = make("div", "page", heading, conversation, waiting, terminal);
  const scroller = make("div", { class: "scroller", tabindex: -1 }, page);
  const message = make("p", { class: "message", role: "alert" });
  const box = make("textarea", { rows: 1, placeholder: "Reply", "aria-label": "Reply" });
  const composer = make("div", "composer", box, guardedButton("Send", reply, "primary"));
  const loadSoon = soon(load, 150);
  /** @type {Map<Element, string>} */
  const drawn = new Map();
  const messages = new Set();
  let isBusy = false;
  /** @returns {Reply | null} */
  const storedDraft = () => JSON.parse(localStorage.getItem(draftKey) ?? "null");
  let draft = storedDraft();

  box.value = draft?.text ?? "";
  box.addEventListener("input", keepDraft);

  function keepDraft() {
    draft = box.value ? { turn: task.turn, ...draft, text: box.value } : null;
    if (draft) localStorage.setItem(draftKey, JSON.stringify(draft));
    else localStorage.removeItem(draftKey);
  }

  /** @param {string} method @param {object} [params] */
  async function steer(method, params) {
    if (isBusy) return null;
    isBusy = true;
    message.textContent = "";
    try {
      const result = await act(method, { id, ...params });
      message.textContent = result.reason ?? "";
      return result;
    } catch (error) {
      message.textContent = describeError(error);
      return null;
    } finally {
      isBusy = false;
      loadSoon();
    }
  }

  async function reply() {
    if (isBusy) return;
    if (!draft?.text.trim()) return box.focus();
    const { text, turn } = draft;
    if (draft.tried?.text !== text) {
      draft.tried = { text, reply_id: crypto.getRandomValues(new Uint32Array(3)).join("-") };
    }
    const params = { ...draft.tried, turn };
    keepDraft();
    if (!(await steer("task.reply", params))) return;
    if (box.value === text) box.value = "";
    // The person may have left, come back, and begun another reply in a new box.
    if (box.isConnected || storedDraft()?.text === text) keepDraft();
    scroller.scrollTop = scroller.scrollHeight;
  }

  /** @param {string} label @param {string} method @param {object} [params] */
  const action = (label, method, params) =>
    guardedButton(label, () => steer(method, params), "small");

  async function load() {
    try {
      task = await call("web.task", { id });
    } catch (error) {
      if (state.isOnline) message.textContent = describeError(error);
      return;
    }
    const wasAtEnd =
      scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < AT_END_PIXELS;
    draw();
    if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  /**
   * Whether an element's data differs from last time.
   * @param {Element} element @param {unknown} data
   */
  function hasChanged(element, data) {
    const before = drawn.get(element);
    drawn.set(element, JSON.stringify(data));
    return before !== drawn.get(element);
  }

  function draw() {
    fill(tags, drawState(task), time(task.updated_at));
    const place = [task.place, task.agent, task.folder].filter(Boolean).join(" · ");
    if (hasChanged(heading, [task.title, place])) {
      fill(heading, make("h2", {}, task.title), make("p", "muted", place));
    }
    if (hasChanged(tools, [task.can_interrupt, task.can_resume, task.pinned])) {
      fill(
        tools,
        task.can_interrupt && action("Interrupt", "task.interrupt"),
        task.can_resume && action("Resume", "task.resume"),
        task.pinned ? action("Unpin", "task.unpin") : action("Pin", "task.pin"),
      );
      restartGuard();
    }
    drawConversation();
    drawWaiting();
    if (hasChanged(composer, task.queued)) restartGuard(); // their buttons have moved
    terminal.hidden = !task.output;
    if (hasChanged(output, task.output)) output.textContent = task.output;
    if (task.needs_person && !task.is_seen && !document.hidden) {
      call("task.seen", { id }).catch(() => {});
    }
  }

  /** Messages are only added, so that what is being read stays. */
  function drawConversation() {
    for (const { role, at, blocks } of task.conversation) {
      const key = JSON.stringify([role, at, blocks]);
      if (messages.has(key)) continue;
      messages.add(key);
      const who = make("p", "who", role === "user" ? "You" : task.agent, " · ", time(at));
      conversation.append(make("div", `bubble text from-${role}`, who, drawBlocks(blocks)));
    }
  }

  function drawWaiting() {
    const questions = task.open_questions.flatMap((it) => state.rows.get(it) ?? []);
    const activity = task.tone === "running" && (task.doing || "Working");
    if (!hasChanged(waiting, [questions, activity, task.queued, task.has_held])) return;
    const queued = task.queued.map((it) => {
      const own = { reply_id: it.id };
      const buttons = [
        it.state === "unconfirmed" && action("Send again", "task.send", { ...own, again: true }),
        it.state === "held" && action("Send anyway", "task.send", own),
        it.state === "queued" &&
          task.can_interrupt &&
          action("Interrupt and send", "task.send", { ...own, now: true }),
        action("Remove", "task.unqueue", own),
      ];
      const who = make("p", "who", `You · ${it.state}`);
      const hold = it.hold && make("p", "muted", it.hold);
      const parts = [who, make("p", {}, it.text), hold, make("div", "tools", buttons)];
      return make("div", "bubble text from-user queued", parts);
    });
    const hasHeldAnswer = task.has_held && !task.queued.some((it) => it.hold);
    fill(
      waiting,
      activity && make("p", "activity", activity),
      questions.map(drawQuestionRow),
      queued,
      hasHeldAnswer && action("Send the held answer", "task.send"),
    );
  }

  draw();
  requestAnimationFrame(() => scroller.scrollTo(0, scroller.scrollHeight));
  /** @param {KeyboardEvent} event */
  const replyByKey = (event) => isDeliberate(event) && reply();
  return {
    element: make(
      "article",
      { class: "card", "aria-label": task.title, "data-id": id },
      make("header", "bar", backButton(), tags, tools),
      scroller,
      make("footer", {}, make("div", "page", message, composer)),
    ),
    keys: () => ({ r: () => box.focus(), "ctrl+enter": replyByKey, "ctrl+s": replyByKey }),
    notify(method, params) {
      if (method === "online" || (method === "web.task" && params.id === id)) loadSoon();
    },
  };
}
