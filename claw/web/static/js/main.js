// The entry point: signs the page in and starts its parts.

import { startAgentPicker } from "./agent-picker.js";
import { call, dropSecret } from "./api.js";
import { startAttachments } from "./attachments.js";
import { startChanges } from "./changes/page.js";
import { loadLatest, startChats } from "./chats.js";
import { startComposer } from "./composer.js";
import { byId } from "./dom.js";
import { releasePictures } from "./file.js";
import { applyLanguage, switchLanguage } from "./language.js";
import { decorate } from "./markdown.js";
import { navigate, startNavigation } from "./navigation.js";
import { flush } from "./outbox.js";
import { startRecorder } from "./recorder.js";
import { startSettings } from "./settings/page.js";
import { startSetup } from "./setup/page.js";
import { startSidebar } from "./sidebar.js";
import { listen } from "./socket.js";
import { apply, change, report, state } from "./state.js";
import { startStatus } from "./status.js";
import { forget, load, onChangeInOtherTab, save } from "./storage.js";
import { startTranscript } from "./transcript.js";

const fromFragment = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

/** Exchanges the sign-in link's code for a secret. If that fails, returns the key of the text to show. */
async function signIn() {
  const code = fromFragment("code");
  if (!code) return "signInHelp";
  history.replaceState(null, "", "/");
  try {
    save("secret", (await call("POST", "/sign-in", { code })).secret);
  } catch (error) {
    return error.status ? "linkExpired" : "unreachable";
  }
}

function onEvent(event) {
  apply(event);
  if (event.type === "hello") {
    applyLanguage(event.lang);
    if (state.chats.has(state.openId)) loadLatest();
    flush();
  } else if (event.type === "chat_deleted") {
    forget(`draft.${event.id}`);
  }
}

function showChat() {
  byId("app").hidden = false;
  startNavigation();
  startChats();
  startSidebar();
  startStatus();
  startTranscript();
  startAttachments();
  startRecorder();
  startComposer();
  startAgentPicker();
  startSettings();
  startSetup();
  startChanges();
  byId("open-changes").onclick = () => navigate({ view: "changes" });
  releasePictures();
  byId("sign-out").onclick = () => call("POST", "/sign-out", {}).then(dropSecret, report);
  byId("message").focus();
  listen(onEvent, () => change({ connection: "offline" }));
}

function showSignedOut(reason) {
  byId("signed-out-reason").dataset.text = reason;
  decorate(byId("sign-in-command"));
  applyLanguage();
  byId("signed-out").hidden = false;
}

applyLanguage();
for (const button of document.querySelectorAll(".language")) {
  button.onclick = () => {
    switchLanguage();
    change();
  };
}
onChangeInOtherTab("language", () => {
  applyLanguage();
  change();
});
onChangeInOtherTab("secret", () => location.reload());
// A fresh link pasted into this tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => fromFragment("code") && location.reload());
addEventListener("focus", () => apply({ type: "settings" })); // the files may have been edited meanwhile

const reason = await signIn();
if (load("secret")) showChat();
else showSignedOut(reason);
