// An agent's permission prompt. Whatever allows more than one act takes two steps.

/** @import { Action, Card } from "./card.js" */
import { drawBlocks } from "./blocks.js";
import { call } from "./connection.js";
import { fill, make, soon, uniqueId } from "./dom.js";
import { guardedButton } from "./guard.js";

const FIRST_LENGTH = "30m";

/** @param {Card} card */
export function permission(card) {
  const { question, draft } = card;
  const choices = new Map(question.fields[0].choices.map((choice) => [choice.id, choice]));
  const grant = make("div");
  /** @type {{also: object[], places: string}} */
  let alike = { also: [], places: "" };
  let isFirstStep = true;
  const alikeButton = guardedButton("", listAlike, "small", "e");
  const back = { label: "Back", key: "b", act: once };
  /** @param {object} answer */
  const allow = (answer) => card.mayApprove() && card.answer({ value: "allow", ...answer });
  /** @param {object} answer */
  const deny = (answer) => card.answer({ value: "deny", ...answer });

  function once() {
    isFirstStep = true;
    if (draft.local.isDenying) draft.setLocal({ isDenying: false });
    card.startOver = once;
    fill(grant);
    const more = [
      choices.has("always") && { label: "Always…", key: "a", act: () => confirmChoice("always") },
      choices.has("mode") && { label: "Mode…", key: "m", act: () => confirmChoice("mode") },
      { label: "For a time…", key: "t", act: chooseLength },
      { label: "Deny with a reason…", key: "d", act: askReason },
    ];
    const main = [
      { label: "Deny", key: "n", act: () => deny({}), look: "refusal" },
      { label: "Allow", key: "y", act: () => allow({}), look: "primary" },
    ];
    card.offer(main, "", more);
    drawAlike();
  }

  /** @param {Action[]} buttons @param {string} title @param {...(Node | string)} content */
  function secondStep(buttons, title, ...content) {
    isFirstStep = false;
    drawAlike();
    const end = card.requiredEnd();
    fill(grant, make("div", "grant", make("h3", {}, title), ...content, end));
    card.offer([back, ...buttons]);
    grant.scrollIntoView({ block: "nearest" });
  }

  /** @param {() => unknown} act */
  const confirm = (act) => [{ label: "Confirm", key: "c", act, look: "primary" }];

  /** @param {string} value */
  function confirmChoice(value) {
    const { label = value, description = "" } = choices.get(value) ?? {};
    const buttons = confirm(() => allow({ value }));
    secondStep(buttons, label, make("p", {}, description));
  }

  function chooseLength() {
    const { blocks = [], lengths = {} } = question.allowance ?? {};
    const name = uniqueId();
    let for_ms = lengths[FIRST_LENGTH];
    const options = Object.entries(lengths).map(([label, ms]) => {
      const input = make("input", { type: "radio", name, checked: ms === for_ms });
      input.addEventListener("input", () => {
        for_ms = ms;
      });
      return make("label", {}, input, label);
    });
    const group = make("div", { class: "segments", role: "group", "aria-label": "For" }, options);
    const buttons = confirm(() => allow({ for_ms }));
    secondStep(buttons, "Allow for a time", make("div", "text", drawBlocks(blocks)), group);
  }

  /** Only the prompts that this step lists are answered, whatever comes while it shows. */
  function listAlike() {
    const { also, places } = alike;
    const count = also.length + 1;
    const buttons = [
      { label: `Deny all ${count}`, key: "n", act: () => deny({ also }), look: "refusal" },
      { label: `Allow all ${count}`, key: "y", act: () => allow({ also }), look: "primary" },
    ];
    secondStep(buttons, `Answer this and ${also.length} alike`, make("p", {}, places));
  }

  function askReason() {
    isFirstStep = false;
    card.startOver = () => {}; // or a reconnection would put Allow where Deny is
    draft.setLocal({ isDenying: true });
    drawAlike();
    const buttons = [back, { label: "Deny", key: "ctrl+s", act: () => deny({}), look: "danger" }];
    card.offer(buttons, "Say why not. The agent reads your note.");
    card.remarks?.openNote();
  }

  function drawAlike() {
    alikeButton.hidden = !isFirstStep || !alike.also.length;
    alikeButton.textContent = `Answer all ${alike.also.length + 1} alike…`;
  }

  async function findAlike() {
    alike = await call("web.alike", draft.identity).catch(() => alike);
    drawAlike();
  }

  card.controls.append(grant);
  card.afterRemarks.append(alikeButton);
  card.addKey("e", () => alikeButton.hidden || listAlike());
  card.onOthersChanged = soon(findAlike, 200);
  if (draft.local.isDenying) askReason();
  else once();
  return findAlike();
}
