// The fields of a profile: how each is shown, and how its text becomes a value. claw checks the values.

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const numeric = (text) => (/^-?\d+$/.test(text.normalize("NFKC")) ? Number(text.normalize("NFKC")) : text);
const listed = (separators, convert = String) => ({
  show: (values) => values.join(", "),
  read: (text) => text.split(separators).map((part) => part.trim()).filter(Boolean).map(convert),
});

/** Stands for a value that claw does not show. The API gives an object in its place. */
export const HIDDEN = "••••••••";

/** A line with no "=" gets no value, which the service refuses by name. */
function variable(line, saved) {
  const [name, value = null] = /^([^=＝]*)(?:[=＝](.*))?$/s.exec(line).slice(1).map((part) => part?.trim());
  return [name, value === HIDDEN && saved[name]?.hidden ? saved[name] : value];
}

const TEXT = { show: (value) => String(value ?? ""), read: (text) => text.trim() };
const NUMBER = { ...TEXT, read: (text) => (text.trim() ? numeric(text.trim()) : null), inputmode: "numeric" };
const LINES = { show: (values) => values.join("\n"), read: lines, tall: true };
const VARIABLES = {
  show: (env) => Object.entries(env).map(([name, value]) => `${name}=${value.hidden ? HIDDEN : value}`).join("\n"),
  read: (text, saved) => Object.fromEntries(lines(text).map((line) => variable(line, saved))),
  tall: true,
};
const CLI = ["cli"];
const SANDBOXED = ["cli", "claude", "acp"]; // by claw, and not by the agent itself

/** `types` limits a field to the types that use it; `more` folds it away; `onlyIfSet` leaves out an empty list. */
export const FIELDS = [
  { key: "name", ...TEXT, half: true },
  { key: "type", ...TEXT, half: true, options: ["cli", "claude", "codex", "acp"] },
  { key: "command", ...TEXT, code: true },
  { key: "args", ...LINES, code: true },
  { key: "description", ...TEXT },
  { key: "allow", types: ["claude", "acp"], boxes: ["edit", "shell"], show: (values) => values, read: (values) => values },
  { key: "sandbox", types: ["cli", "acp"], boxes: ["on"], show: (on) => (on ? ["on"] : []), read: (values) => values.length > 0 || null },
  { key: "delegate", boxes: ["offered"], show: (on) => (on ? ["offered"] : []), read: (values) => values.length > 0 },
  { key: "aliases", ...listed(/[,，、]/), more: true, half: true },
  { key: "timeout", ...NUMBER, more: true, half: true },
  { key: "former_names", ...LINES, more: true, onlyIfSet: true },
  { key: "working_dir", ...TEXT, more: true, code: true },
  { key: "models", ...listed(/[,，、]/), types: ["claude", "codex", "acp"], more: true, code: true },
  { key: "inherit_env", ...listed(/[\s,，、]/), more: true, code: true },
  { key: "env", ...VARIABLES, more: true, code: true },
  { key: "state_dirs", ...LINES, types: SANDBOXED, more: true, code: true },
  { key: "hosts", ...listed(/[\s,，、]/), types: SANDBOXED, more: true, code: true },
  { key: "session_mode", ...TEXT, types: CLI, more: true, half: true, options: ["stateless", "history", "native"] },
  { key: "history_message_count", ...NUMBER, types: CLI, more: true, half: true },
  { key: "stdin_template", ...TEXT, read: (text) => text || null, types: CLI, more: true, code: true, tall: true },
  { key: "success_exit_codes", ...listed(/[\s,，、]/, numeric), types: CLI, more: true, half: true },
  { key: "encoding", ...TEXT, types: CLI, more: true, half: true },
];

export const DEFAULTS = {
  name: "", type: "cli", command: "", args: [], aliases: [], inherit_env: [], env: {}, allow: ["edit"], delegate: true,
  session_mode: "history", history_message_count: 10, success_exit_codes: [0], encoding: "utf-8", models: [],
  former_names: [], state_dirs: [], hosts: [],
};

/** The usual command of each type. A live agent gets its prompt over its protocol, not as an argument. */
export const TYPE_DEFAULTS = {
  cli: { command: "", args: ["{prompt}"] },
  claude: { command: "claude", args: [] },
  codex: { command: "codex", args: [] },
  acp: { command: "opencode", args: ["acp"] },
};

/** What starts each known agent as an ACP server. Another agent's arguments would be taken for a prompt. */
export const ACP_ARGS = new Map([
  ["opencode", ["acp"]], ["gemini", ["--acp"]], ["qwen", ["--acp"]], ["kimi", ["acp"]], ["copilot", ["--acp"]],
]);

/** Arguments that nobody typed: each type's defaults, and those of the profiles in a new file. */
export const USUAL_ARGS = [
  ...Object.values(TYPE_DEFAULTS).map(({ args }) => args), ...ACP_ARGS.values(),
  ["-p", "{prompt}"], ["exec", "--skip-git-repo-check", "--cd", "{working_dir}", "-"], ["run", "{prompt}"],
];
