// Groups entries into turns, so that an answer appears under its prompt even if other prompts were queued in between.

const isRoundCommand = ({ text }) => /^\s*\/(roundtable|continue|finish)\b/i.test(text.trimStart().slice(0, 40).normalize("NFKC"));
export const isQuestion = ({ id, buttons }) => buttons.length > 0 || Boolean(id?.startsWith("question."));
const isCheckpoint = ({ buttons, optional }) => !optional && buttons.some(({ command }) => command.startsWith("/finish"));

/**
 * A turn is `{key, prompt, edits, remarks, answer}`, where the remarks are what claw sent before the answer.
 * A notice, optional question or late message on its own is a turn with no prompt.
 * Words that answered a question are a remark in the turn that asked it.
 * An edit is a turn until it is applied. From then on its message shows its words, and the notice about it.
 * The parts of a roundtable come between the turns in order of time, and its current speaker comes last.
 */
export function groupTurns(entries, unsent, currentSpeaker) {
  const sorted = [...entries].sort((a, b) => a.seq - b.seq);
  const answered = new Set(sorted.map((entry) => entry.answers));
  const expectsAnswer = ({ id, state, answers }) => state === "open" || (answered.has(id) && !answers);
  // A turn that has ended with no answer, or whose answer is still on its way, keeps its entries up to its last question.
  const lastQuestion = new Map(sorted.filter((entry) => isQuestion(entry) && !entry.optional).map((entry) => [entry.about, entry]));
  const askedIn = new Map(sorted.filter(isQuestion).map(({ id, about }) => [id, about]));
  const typedAnswers = new Set(sorted.filter(({ role, answers }) => role === "user" && answers).map(({ id }) => id));
  const applied = new Map(sorted.filter(({ edits, state }) => edits && state === "answered").map(({ id, edits }) => [id, edits]));
  const turns = new Map();
  const waiting = new Map();
  const begin = (key, fields) => turns.set(key, { key, edits: [], remarks: [], ...fields }).get(key);
  let [seats, round, checkpoint] = [[], 0, null];
  const addPart = (key, content) => {
    const { scene } = content;
    if (scene?.kind === "seats") [seats, round] = [scene.speakers, 0];
    const opensRound = scene?.round > round;
    if (opensRound) round = scene.round;
    for (const [id, turn] of waiting) if (isRoundCommand(turn.prompt)) turn.startsRound = waiting.delete(id);
    return begin(key, { scene, seats, opensRound, content });
  };
  for (const [index, entry] of sorted.entries()) {
    // Skip "The round is over": it would come between a checkpoint and its buttons, which say the same.
    const isBetween = sorted[index - 1]?.scene?.kind === "checkpoint" && sorted[index + 1] && isCheckpoint(sorted[index + 1]);
    if (isBetween && entry.role === "bot") continue;
    if (entry.scene) {
      const part = addPart(entry.seq, entry);
      checkpoint = entry.scene.kind === "checkpoint" ? part : null;
    } else if (isCheckpoint(entry)) {
      if (checkpoint) checkpoint.question = entry;
      else begin(entry.seq, { remarks: [entry] });
      checkpoint = null;
    } else if (entry.optional) {
      begin(entry.seq, { remarks: [entry] });
    } else if (turns.has(applied.get(entry.id ?? entry.answers))) {
      turns.get(applied.get(entry.id ?? entry.answers))[entry.role === "bot" ? "remarks" : "edits"].push(entry);
    } else if (entry.role === "user" && entry.answers && turns.has(askedIn.get(entry.answers))) {
      turns.get(askedIn.get(entry.answers)).remarks.push(entry);
    } else if (typedAnswers.has(entry.answers)) {
      continue; // this reply is for scripts, and the question shows its own outcome
    } else if (entry.role === "user") {
      const turn = begin(entry.id, { prompt: entry });
      if (expectsAnswer(entry) || lastQuestion.has(entry.id)) waiting.set(entry.id, turn);
    } else if (waiting.has(entry.answers)) {
      waiting.get(entry.answers).answer = entry;
      waiting.delete(entry.answers);
    } else if (turns.has(entry.during) && !turns.get(entry.during).startsRound) {
      turns.get(entry.during).remarks.push(entry);
    } else if (waiting.has(entry.about)) {
      const { prompt, remarks } = waiting.get(entry.about);
      remarks.push(entry);
      if (entry === lastQuestion.get(prompt.id) && !expectsAnswer(prompt)) waiting.delete(prompt.id);
    } else if (!entry.answers && !entry.about && !entry.during && !entry.files?.length && waiting.size) {
      waiting.values().next().value.remarks.push(entry); // such as the long text that comes before a question
    } else {
      begin(entry.seq, isQuestion(entry) ? { remarks: [entry] } : { answer: entry });
    }
  }
  if (currentSpeaker) addPart("currentSpeaker", currentSpeaker);
  for (const message of unsent) {
    const isStored = turns.has(message.id) || turns.has(`edit.${message.edits}.${message.id}`);
    if (!isStored) begin(message.id, { prompt: { ...message, state: "sending" } });
  }
  return [...turns.values()];
}
