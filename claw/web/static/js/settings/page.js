// The settings page: fetches profiles and accounts while it is open, and draws them.

import { call } from "../api.js";
import { byId, keyedList, setText } from "../dom.js";
import { language, t } from "../language.js";
import { keepFresh, onChange, state } from "../state.js";
import { accountView } from "./account-card.js";
import { openEditor } from "./editor.js";
import { showNotice } from "./notice.js";
import { profileView } from "./profile-card.js";
import { fetchProfiles } from "./profiles-api.js";

let fetched = {};

async function fetchSettings() {
  if (state.view !== "settings") return fetched;
  const parts = [fetchProfiles(), call("GET", "/settings/accounts"), call("GET", "/agents")];
  const [file, list, agents] = await Promise.allSettled(parts);
  const accounts = agents.value && list.value?.accounts.map((account) => ({ ...account, agents: agents.value }));
  const error = file.reason ?? list.reason ?? agents.reason;
  // The cards outlast a lost request, since one may hold a choice that is not saved yet.
  return error?.status === 0 ? { ...fetched, error } : { file: file.value, accounts, error };
}

function trouble() {
  const { error } = fetched;
  if (!error || state.connection === "offline") return null;
  const { broken, hasGoodVersion } = error.details;
  if (!broken) return { tone: "bad", text: error.message };
  return { tone: "bad", text: t(hasGoodVersion ? "brokenFile" : "brokenSinceStart"), detail: error.message };
}

export function startSettings() {
  // By its first name, so that a renamed profile keeps its card, and the card keeps the focus.
  const showProfiles = keyedList(byId("profiles"), (profile) => profile.former_names[0] ?? profile.name, profileView);
  const showAccounts = keyedList(byId("accounts"), (account) => account.name, accountView);
  keepFresh(() => [state.view, state.health.links, language], fetchSettings, (answer) => (fetched = answer));
  onChange(() => {
    if (state.view !== "settings") return;
    const { file, accounts } = fetched;
    showNotice(byId("settings-trouble"), trouble());
    showProfiles(file?.profiles ?? []);
    showAccounts(accounts ?? []);
    setText(byId("profiles-path"), file ? t("savedIn", { path: file.config_path }) : "");
    byId("add-profile").disabled = !file;
  });
  byId("add-profile").onclick = () => openEditor(null);
}
