// The list of matching commands that opens when the user types "/".

import { byId, element } from "./dom.js";
import { language } from "./language.js";
import { state } from "./state.js";
import { TEXTS } from "./texts.js";

const inBoth = (key) => ({ en: TEXTS[key][0], zh: TEXTS[key][1] });
// Other ways to write a command, each listed after the command itself.
const FORMS = {
  stop: [{ name: "cancel", about: inBoth("hint.cancel") }],
  queue: [
    { name: "queue add", argument: inBoth("hint.number"), about: inBoth("hint.queueAdd") },
    { name: "queue cancel", argument: inBoth("hint.number"), about: inBoth("hint.queueCancel") },
  ],
};
const TASKS = ["/plan", "/revise", "/review", "/race"]; // the commands whose argument is a prompt

const list = byId("hints");
const field = byId("message");
let matches = [];
let chosen = 0;

const spelling = (command) => command.name.replace(/^\/?/, "/");
const allForms = () => state.commands.flatMap((command) => [command, ...(FORMS[command.name] ?? [])]);
const typed = () => field.value.normalize("NFKC").toLowerCase();

const firstWord = (text) => text.trimStart().slice(0, 40).normalize("NFKC").toLowerCase().split(/\s/)[0];

export const isCommand = (text) => allForms().some((command) => spelling(command) === firstWord(text));

/** Whether files and a recording go with what is typed. Otherwise they stay in the composer for the next task. */
export const takesFiles = () => !isCommand(field.value) || TASKS.includes(firstWord(field.value));

function pick(command) {
  field.value = spelling(command) + (command.argument ? " " : "");
  field.dispatchEvent(new Event("input"));
  closeHints();
}

function option(command, index) {
  const node = element(
    "li",
    { id: `hint-${index}`, role: "option", "aria-selected": index === chosen },
    element("code", {}, `${spelling(command)} ${command.argument?.[language] ?? ""}`.trim()),
    element("span", {}, command.about[language]),
  );
  node.onmousedown = (event) => event.preventDefault(); // the field keeps the focus
  node.onclick = () => pick(command);
  return node;
}

function show(commands, index) {
  [matches, chosen] = [commands, index];
  list.hidden = !matches.length;
  list.replaceChildren(...matches.map(option));
  list.children[chosen]?.scrollIntoView({ block: "nearest" });
  if (list.hidden) field.removeAttribute("aria-activedescendant");
  else field.setAttribute("aria-activedescendant", `hint-${chosen}`);
}

export const closeHints = () => show([], 0);

export function updateHints() {
  const start = typed();
  show(start ? allForms().filter((command) => spelling(command).startsWith(start)) : [], 0);
}

/** Returns whether the list used the key. Enter on a complete command is not used, so it sends the message. */
export function handleHintKey({ key, shiftKey }) {
  if (!matches.length || shiftKey) return false;
  if (key === "ArrowDown") show(matches, (chosen + 1) % matches.length);
  else if (key === "ArrowUp") show(matches, (chosen + matches.length - 1) % matches.length);
  else if (key === "Escape") closeHints();
  else if (key === "Tab" || (key === "Enter" && typed() !== spelling(matches[chosen]))) pick(matches[chosen]);
  else return false;
  return true;
}
