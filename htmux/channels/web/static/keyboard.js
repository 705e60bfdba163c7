// Turns key presses into the acts of the view that is showing.

/** @import { Keys } from "./types.js" */
import { make } from "./dom.js";
import { restartGuard } from "./guard.js";

const TEXT_BOX = "textarea, input:not([type=radio], [type=checkbox], [type=file])";
const TYPING_KEY = "htmux.typing";
const LOCKED = "Shortcuts are off. Esc turns them on.";

export const lockNotice = make("p", { class: "lock-notice", role: "status" });
/**
 * The person has been in a text box, and has not left it by an act of their own. If the box is
 * disabled, hidden or removed, or the page reloads, their next keys are still meant as text.
 */
let isTyping = sessionStorage.getItem(TYPING_KEY) === "true";

/** Turns off the shortcuts that are also keys for typing, until a click, a tap or Escape. */
export function lockKeys() {
  isTyping = true;
}

function unlockKeys() {
  isTyping = false;
  lockNotice.textContent = "";
}

/** @param {Event} event */
function noteTarget({ target }) {
  if (!(target instanceof Element && target.matches(TEXT_BOX))) return;
  lockKeys();
  lockNotice.textContent = "";
}

/** @param {() => Keys} currentKeys */
export function listenToKeys(currentKeys) {
  addEventListener("pointerdown", unlockKeys);
  for (const type of ["pointerdown", "focusin", "keydown"]) addEventListener(type, noteTarget);
  addEventListener("pagehide", () => sessionStorage.setItem(TYPING_KEY, String(isTyping)));
  addEventListener("keydown", (event) => {
    if (event.isComposing || event.altKey || !event.key) return;
    const target = event.target instanceof HTMLElement ? event.target : document.body;
    const hasControl = event.ctrlKey || (event.metaKey && event.key === "Enter");
    if (event.metaKey && !hasControl) return;
    const name = (hasControl ? "ctrl+" : "") + event.key.toLowerCase();
    const isInBox = target.matches(TEXT_BOX);
    if (name === "escape" && isTyping) {
      if (isInBox) target.blur();
      return unlockKeys();
    }
    if (name === "tab" && isInBox) return unlockKeys();
    if (belongsTo(target, name)) return;
    if (isTyping && !isInBox && /^(.|enter|arrow.+)$/u.test(name)) {
      lockNotice.textContent ||= LOCKED;
      return;
    }
    const keys = currentKeys();
    if (Object.hasOwn(keys, name)) {
      event.preventDefault();
      if (isInBox) unlockKeys();
      keys[name](event);
    } else if (name.length === 1 && name !== " ") {
      restartGuard(); // the person is typing for something else, and a y may come next
    }
  });
}

/**
 * Whether the focused element has its own use for a key.
 * @param {HTMLElement} target @param {string} name
 */
function belongsTo(target, name) {
  // In the list's search box, no key is for the question beside it.
  if (target.matches("[type=search]")) return !["ctrl+k", "f2"].includes(name);
  if (name === "enter") return target.matches("a, button, summary, textarea, [type=file]");
  if (name.startsWith("arrow")) return Boolean(target.closest(".card"));
  return name.length === 1 && target.matches(TEXT_BOX);
}
