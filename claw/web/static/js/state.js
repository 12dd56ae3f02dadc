// The page's state, and how the server's events change it. Views redraw it at most once an animation frame.

export const state = {
  connection: "connecting", // then "online" or "offline"
  chats: new Map(),
  knowsChats: false, // until claw has listed them, none can be taken for deleted
  openId: null,
  entries: new Map(), // of the open chat, by seq
  loaded: false,
  more: false,
  live: new Map(), // by the id of the user's entry
  currentSpeakers: new Map(), // who speaks now at a roundtable, by chat; the API calls this the "floor"
  unread: new Set(), // the chats where a task has ended since the user last looked
  notificationsNote: "", // the key of why they cannot be switched on
  health: { links: {}, agents: {} },
  commands: [],
  banner: null,
  problem: "",
  view: "chat", // or "changes", "overview" or "settings"
  detail: "", // what the address says of that view
  settingsVersion: 0, // grows whenever profiles or routing may have changed
};

// An entry's state and its count of edits only move forward, so a slow fetch cannot undo a newer event.
const STAGES = { open: 0, asking: 0, closed: 1 };
const LAST_STAGE = 2;

const views = [];
let frame = 0;
let outageProblem = ""; // it goes when claw is back, while a refusal stays to be read

export const onChange = (view) => views.push(view);

export function change(fields = {}) {
  Object.assign(state, fields);
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    for (const view of views) view();
  });
}

/** While online, fetches again whenever what `dependsOn` returns has changed. An outdated answer is dropped. */
export function keepFresh(dependsOn, fetchAnswer, onAnswer) {
  let wanted = "";
  let latest = 0;
  onChange(async () => {
    const key = JSON.stringify([state.connection, state.settingsVersion, dependsOn()]);
    if (key === wanted) return;
    wanted = key;
    if (state.connection !== "online") return;
    const mine = (latest += 1);
    const answer = await fetchAnswer();
    if (mine !== latest) return;
    onAnswer(answer);
    change();
  });
}

export function report(error) {
  if (!error.isFinal) outageProblem = error.message;
  change({ problem: error.message });
}

export const chatsByRecency = () => [...state.chats.values()].sort((a, b) => b.updatedAt - a.updatedAt);

export function putEntry(entry) {
  if (entry.role === "user" && entry.state !== "open") state.live.delete(entry.id);
  if (entry.chat !== state.openId) return;
  const known = state.entries.get(entry.seq);
  const isStale = known && (STAGES[entry.state] ?? LAST_STAGE) < (STAGES[known.state] ?? LAST_STAGE);
  if (!isStale && !(entry.edited < known?.edited)) state.entries.set(entry.seq, entry);
}

function putLive(live) {
  const kept = state.live.get(live.id)?.blocks.slice(0, live.from) ?? [];
  state.live.set(live.id, { ...live, blocks: [...kept, ...live.blocks] });
}

const REDUCERS = {
  hello({ chats, live, floors, health, commands, banner }) {
    Object.assign(state, { health, commands, banner, connection: "online", knowsChats: true });
    if (state.problem === outageProblem) state.problem = "";
    state.chats = new Map(chats.map((chat) => [chat.id, chat]));
    state.live = new Map(live.map((turn) => [turn.id, turn]));
    state.currentSpeakers = new Map(floors.map((floor) => [floor.chat, floor]));
  },
  chat: ({ chat }) => state.chats.set(chat.id, chat),
  chat_deleted({ id }) {
    state.chats.delete(id);
    for (const live of state.live.values()) if (live.chat === id) state.live.delete(live.id);
  },
  entry: ({ entry }) => putEntry(entry),
  live: ({ live }) => putLive(live),
  floor: ({ floor }) => state.currentSpeakers.set(floor.chat, floor),
  floor_cleared: ({ chat }) => state.currentSpeakers.delete(chat),
  settings: () => (state.settingsVersion += 1),
  health: ({ health }) => Object.assign(state, { health }),
};

export function apply(event) {
  REDUCERS[event.type]?.(event);
  change();
}
