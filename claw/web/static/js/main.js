// The entry point: signs the page in and starts its parts.

import { noteEvent, startAlerts } from "./alerts.js";
import { startAttachments } from "./attachments.js";
import { dropCommentsOfDeletedChats } from "./changes/comments.js";
import { startChanges } from "./changes/page.js";
import { loadLatest, startChats } from "./chats.js";
import { startChoices } from "./choices.js";
import { startComposer } from "./composer.js";
import { byId, touchScreen } from "./dom.js";
import { releasePictures } from "./file.js";
import { applyLanguage, switchLanguage } from "./language.js";
import { navigate, startNavigation } from "./navigation.js";
import { flush } from "./outbox.js";
import { startOverview } from "./overview.js";
import { startRecorder } from "./recorder.js";
import { startSearch } from "./search.js";
import { codeInAddress, showSignedOut, signIn, signOut } from "./session.js";
import { startSettings } from "./settings/page.js";
import { startSetup } from "./setup/page.js";
import { startSidebar } from "./sidebar.js";
import { listen } from "./socket.js";
import { apply, change, state } from "./state.js";
import { startStatus } from "./status.js";
import { forget, load, onChangeInOtherTab } from "./storage.js";
import { startTranscript } from "./transcript.js";

function onEvent(event) {
  apply(event);
  if (event.type === "hello") {
    applyLanguage(event.lang);
    if (state.chats.has(state.openId)) loadLatest();
    flush();
  } else if (event.type === "chat_deleted") {
    forget(`draft.${event.id}`);
  }
  dropCommentsOfDeletedChats(event);
  noteEvent(event);
}

function showApp() {
  byId("app").hidden = false;
  startNavigation();
  startChats();
  startSidebar();
  startSearch();
  startStatus();
  startAlerts();
  startTranscript();
  startAttachments();
  startRecorder();
  startComposer();
  startChoices();
  startChanges();
  startOverview();
  startSettings();
  startSetup();
  releasePictures();
  byId("open-changes").onclick = () => navigate({ view: "changes" });
  byId("sign-out").onclick = signOut;
  if (!touchScreen.matches) byId("message").focus();
  listen(onEvent, () => change({ connection: "offline" }));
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
addEventListener("hashchange", () => codeInAddress() && location.reload());
addEventListener("focus", () => apply({ type: "settings" })); // the files may have been edited meanwhile

const reason = await signIn(codeInAddress());
if (load("secret")) showApp();
else showSignedOut(reason);
