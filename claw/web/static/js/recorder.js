// Recording a voice note. It stays in the composer until it is sent with the next message, or discarded.

import { requireRoom, setUploaded, uploaded, uploadFile } from "./attachments.js";
import { byId, setText } from "./dom.js";
import { t } from "./language.js";
import { change, onChange, state } from "./state.js";

const MAX_SECONDS = 300;
const BITS_PER_SECOND = 32_000; // plenty for speech; the longest note is 1.2 MB
const TICK_MS = 250;
const EXTENSIONS = { "audio/webm": "webm", "audio/ogg": "ogg", "audio/mp4": "m4a" };
const PROBLEMS = { NotAllowedError: "micDenied", SecurityError: "micDenied", NotFoundError: "micMissing" };

let note = null; // `{recorder, seconds, sound}`, where `sound` is a promise of the whole recording
let isOpening = false; // the browser may be asking for permission

export const hasRecording = () => note !== null;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** Records until the recorder is stopped, by the user, the time limit or the loss of the microphone. */
function record(stream) {
  const recorder = new MediaRecorder(stream, { audioBitsPerSecond: BITS_PER_SECOND });
  const [recording, parts, began] = [{ recorder, seconds: 0 }, [], performance.now()];
  recorder.ondataavailable = ({ data }) => parts.push(data);
  recorder.start();
  const ticks = setInterval(() => {
    recording.seconds = Math.min((performance.now() - began) / 1000, MAX_SECONDS);
    if (recording.seconds === MAX_SECONDS) recorder.stop();
    draw();
  }, TICK_MS);
  recording.sound = new Promise((resolve) => {
    recorder.onstop = () => {
      clearInterval(ticks);
      release(stream);
      resolve(new Blob(parts, { type: parts[0]?.type }));
      change();
    };
  });
  return recording;
}

function release(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

async function start() {
  if (!isSecureContext) return change({ problem: t("micInsecure") });
  if (!navigator.mediaDevices?.getUserMedia || !window.MediaRecorder) return change({ problem: t("micUnsupported") });
  if (isOpening || note) return;
  isOpening = true;
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    note = record(stream);
    change({ problem: "" });
    requestAnimationFrame(() => byId("send").focus()); // not the field, which would open a phone's keyboard
  } catch (error) {
    release(stream);
    change({ problem: t(PROBLEMS[error.name] ?? "micFailed") });
  } finally {
    isOpening = false;
  }
}

function discard() {
  note?.recorder.stop();
  note = null;
  change({ problem: "" });
}

/** Ends the recording, if there is one, and adds it to the chat's files. If that throws, it is kept for another try. */
export async function attachRecording(chat) {
  const sending = note;
  if (!sending) return;
  sending.recorder.stop();
  const sound = await sending.sound;
  if (!sound.size) {
    discard();
    throw new Error(t("recordingEmpty"));
  }
  requireRoom(chat, 1);
  const name = `${t("voiceNote")}.${EXTENSIONS[sound.type.split(";")[0]] ?? "webm"}`;
  const saved = await uploadFile(chat, name, sound);
  if (note !== sending) throw new Error(t("recordingDiscarded"));
  note = null;
  setUploaded(chat, [...uploaded(chat), { ...saved, voice: true }]);
}

function draw() {
  byId("recording").hidden = !note;
  byId("record").hidden = Boolean(note);
  if (!note) return;
  if (state.inSettings) note.recorder.stop(); // the microphone is never on out of sight
  const phase = note.recorder.state === "recording" ? "on" : note.seconds === MAX_SECONDS ? "full" : "ended";
  byId("recording").dataset.state = phase;
  setText(byId("recording-state"), t(`recording.${phase}`));
  setText(byId("recording-time"), `${clock(note.seconds)} / ${clock(MAX_SECONDS)}`);
}

export function startRecorder() {
  onChange(draw);
  byId("record").onclick = start;
  byId("discard-recording").onclick = () => {
    discard();
    requestAnimationFrame(() => byId("record").focus());
  };
}
